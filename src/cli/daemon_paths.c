#include "cli/daemon_paths.h"

#include "options/options.h"
#include "video/url.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char *with_absolute_path(const char *prefix, int prefix_length, const char *path) {
    char directory[PATH_MAX];
    bool relative = *path && *path != '/' && getcwd(directory, sizeof directory);
    char *text = NULL;
    return asprintf(&text, "%.*s%s%s%s", prefix_length, prefix, relative ? directory : "",
                    relative ? "/" : "", path) < 0
               ? NULL
               : text;
}

char *url_for_daemon(const char *url) {
    const char *path = url_local_path(url);
    return path && !url_is_stdin(url) ? with_absolute_path("", 0, path) : strdup(url);
}

char *option_for_daemon(const char *word) {
    char key[32];
    int length = (int)strcspn(word, "=");
    snprintf(key, sizeof key, "%.*s", length, word);
    const struct option_spec *spec = option_find(key);
    bool is_path = word[length] && spec && spec->type == OPTION_PATH;
    return is_path ? with_absolute_path(word, length + 1, word + length + 1) : strdup(word);
}
