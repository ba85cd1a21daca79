#include "daemon/config/settings.h"

#include "base/text.h"
#include "config.h"
#include "worker/pool.h"

#include <libavutil/avstring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct daemon_key_spec daemon_keys[DAEMON_KEYS] = {
    [KEY_SOCKET] = {"socket", "socket", "PATH", "where to listen ($MVEC_SOCKET, or in $XDG_RUNTIME_DIR)",
                    true},
    [KEY_SOCKET_GROUP] = {"socket_group", "socket-group", "GROUP", "who may connect (the daemon's own group)",
                          false},
    [KEY_ADMIN_GROUP] = {"admin_group", "admin-group", "GROUP",
                         "who may add, remove and reload, besides root and the daemon's user", false},
    [KEY_PICTURE_GROUP] = {"picture_group", "picture-group", "GROUP",
                           "who may see pictures, besides those who may add streams", false},
    [KEY_STATE_DIRECTORY] = {"state_directory", "state-directory", "PATH",
                             "where added streams are kept across restarts (nowhere)", true},
    [KEY_BACKEND] = {"backend", "backend", BACKEND_CHOICES, "what searches (auto)", false},
    [KEY_METRICS] = {"metrics", "metrics", "[ADDRESS:]PORT",
                     "serve Prometheus's metrics there, on loopback unless told otherwise (no)", false},
    [KEY_STREAMS_PER_WORKER] = {"streams_per_worker", "streams-per-worker", "N",
                                "how many streams share a process that decodes; 1 isolates each (auto)",
                                false},
};

enum daemon_key daemon_key_find(const char *typed) {
    enum daemon_key key = 0;
    while (key < DAEMON_KEYS && !option_key_matches(daemon_keys[key].name, typed))
        key++;
    return key;
}

static int parse_streams_per_worker(const char *value, int *count, struct error *error) {
    char *end = NULL;
    const long number = strtol(value, &end, 10);
    if (*value && strcasecmp(value, "auto") != 0 && (*end || number < 1 || number > MAX_STREAMS_PER_WORKER))
        return FAIL(error, EINVAL,
                    "streams_per_worker must be auto or a whole number from 1 to %d, not '%.*s'",
                    MAX_STREAMS_PER_WORKER, text_quotable(value), value);
    *count = (int)number;
    return 0;
}

static int parse_metrics(const char *value, struct listen_address *address, struct error *error) {
    *address = (struct listen_address){0};
    if (!*value || av_match_name(value, "no,off,false"))
        return 0;
    return HAVE_METRICS
               ? listen_address_parse(value, "metrics", address, error)
               : FAIL(error, EINVAL, "there are no metrics, as mvecd was built without libmicrohttpd");
}

int daemon_settings_set(struct daemon_settings *settings, enum daemon_key key, const char *value,
                        struct error *error) {
    if (strlen(value) >= PATH_MAX)
        return FAIL(error, EINVAL, "%s is too long", daemon_keys[key].name);
    snprintf(settings->text[key], PATH_MAX, "%s", value);
    switch (key) {
    case KEY_SOCKET_GROUP:
        return rights_find_group(value, &settings->socket_group, error);
    case KEY_ADMIN_GROUP:
        return rights_find_group(value, &settings->groups.admin, error);
    case KEY_PICTURE_GROUP:
        return rights_find_group(value, &settings->groups.picture, error);
    case KEY_BACKEND: {
        int status = backend_kind_parse(value, &settings->backend, error);
        snprintf(settings->text[key], PATH_MAX, "%s", backend_kind_name(settings->backend));
        return status;
    }
    case KEY_METRICS:
        return parse_metrics(value, &settings->metrics, error);
    case KEY_STREAMS_PER_WORKER:
        return parse_streams_per_worker(value, &settings->streams_per_worker, error);
    default:
        return 0;
    }
}
