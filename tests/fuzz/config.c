/* libFuzzer's target for the config reader. A file gives streams that can be shown, or a line and a cause. */
#include "daemon/config/config_file.h"
#include "fuzz/targets.h"
#include "video/url.h"
#include "video/url_display.h"

#include <stdlib.h>
#include <string.h>

static void check_mistake(const char *message, size_t size) {
    static const char file[] = "etc/mvecd.ini:";
    char *cause = NULL;
    if (strncmp(message, file, strlen(file)) != 0)
        abort();
    unsigned long line = strtoul(message + strlen(file), &cause, 10);
    if (line < 1 || line > size || strlen(cause) < strlen(": why"))
        abort();
}

bool fuzz_config(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    static const struct settings no_flags;
    struct config config;
    struct error error;
    int status = config_parse("etc/mvecd.ini", text, &no_flags, &config, &error);
    if (status < 0)
        check_mistake(error.text, size);
    for (int i = 0; status == 0 && i < config.stream_count; i++) {
        char shown[URL_MAX_BYTES];
        url_display(shown, sizeof shown, config.streams[i].spec.url);
        if (!*shown || !*config.streams[i].name)
            abort();
    }
    config_free(&config);
    free(text);
    return status == 0;
}
