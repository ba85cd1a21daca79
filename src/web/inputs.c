#include "web/inputs.h"

#include "base/log.h"
#include "base/stream_name.h"
#include "cli/daemon_json.h"
#include "cli/daemon_paths.h"
#include "video/url.h"
#include "wire/json_members.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/md5.h>

/* A file's name without its extension, or a camera's host. */
static void base_name(const char *url, char *name, size_t size) {
    const char *path = url_local_path(url);
    const struct url_login login = path ? (struct url_login){0} : url_find_login(url);
    char raw[MAX_NAME_BYTES];
    av_strlcpy(raw, path ? av_basename(path) : login.ambiguous ? "" : login.host, sizeof raw);
    char *dot = strrchr(raw, '.');
    if (path && dot && dot != raw)
        *dot = '\0';
    raw[strcspn(raw, path ? "/=" : "/=?#")] = '\0';
    text_printable(name, size, *raw ? raw : "camera");
}

static bool has_name(const json_t *requests, const char *name) {
    for (size_t i = 0; i < json_array_size(requests); i++)
        if (member_is(json_array_get(requests, i), "name", name))
            return true;
    return false;
}

/* A file plays at its own pace and over again, as a camera would. A camera takes no notice of those options.
 */
int inputs_read(char *const *words, int count, json_t **requests, struct error *error) {
    *requests = json_array();
    for (int i = 0; i < count; i++) {
        if (url_is_stdin(words[i]))
            return FAIL(error, EINVAL, "standard input cannot be shown; give a file or a URL");
        char base[MAX_NAME_BYTES - 16];
        char name[MAX_NAME_BYTES];
        base_name(words[i], base, sizeof base);
        snprintf(name, sizeof name, "%s", base);
        for (int number = 2; has_name(*requests, name); number++)
            snprintf(name, sizeof name, "%s %d", base, number);
        char *url = url_for_daemon(words[i]);
        const int code = json_array_append_new(*requests, json_pack("{ss ss ss s{sb sb}}", "request", "add",
                                                                    "name", name, "url", url, "options",
                                                                    "realtime", true, "loop", true));
        free(url);
        if (code < 0)
            return FAIL(error, EINVAL, "the name of input %d is not UTF-8; rename the file, or link to it",
                        i + 1);
    }
    return 0;
}

bool inputs_daemon_takes_them(const char *socket) {
    mvec_client *client = NULL;
    const bool may_manage = mvec_connect(socket, &client) == 0 && daemon_may_manage(client);
    mvec_close(client);
    return may_manage;
}

void inputs_key(const json_t *requests, char key[static INPUTS_KEY_BYTES]) {
    uint8_t sum[16] = {0};
    char *text = json_dumps(requests, JSON_COMPACT);
    if (text)
        av_md5_sum(sum, (const uint8_t *)text, strlen(text));
    free(text);
    snprintf(key, INPUTS_KEY_BYTES, "%016llx", (unsigned long long)AV_RB64(sum));
}

int inputs_add(const char *socket, json_t *requests, bool is_private, struct error *error) {
    mvec_client *client = NULL;
    int status = mvec_connect(socket, &client);
    for (size_t i = 0; status == 0 && i < json_array_size(requests); i++) {
        json_t *request = json_array_get(requests, i);
        status = daemon_ask(client, json_incref(request), NULL);
        const bool exists = status < 0 && !strcmp(mvec_error_code(), "stream_exists");
        if (!is_private && status == 0)
            log_info("%s: added to the daemon that is running, until it is removed",
                     member_text(request, "name"));
        if (!is_private && exists)
            log_warning("%s: the daemon already has a stream of that name, which is shown instead",
                        member_text(request, "name"));
        status = exists ? 0 : status;
    }
    if (status < 0)
        error_format(error, "%s", mvec_error());
    mvec_close(client);
    return status;
}
