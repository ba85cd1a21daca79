#include "cli/daemon_json.h"

#include "base/log.h"
#include "wire/json_members.h"

#include <stdlib.h>

int daemon_ask(mvec_client *client, json_t *request, json_t **result) {
    char *text = json_dumps(request, JSON_COMPACT);
    char *reply = NULL;
    const int status = mvec_request(client, text ? text : "", result ? &reply : NULL);
    if (result)
        *result = reply ? json_loads(reply, 0, NULL) : NULL;
    free(reply);
    free(text);
    json_decref(request);
    return status;
}

int daemon_ask_stream(mvec_client *client, const char *name, json_t **stream) {
    json_t *all = NULL;
    const int status = daemon_ask(client, json_pack("{ss}", "request", "status"), &all);
    size_t i = 0;
    json_t *each = NULL;
    *stream = NULL;
    json_array_foreach(json_object_get(all, "streams"), i, each)
        if (member_is(each, "name", name))
            *stream = json_incref(each);
    json_decref(all);
    return status;
}

bool daemon_may_manage(mvec_client *client) {
    json_t *welcome = NULL;
    daemon_ask(client, json_pack("{ss si}", "request", "hello", "version", 1), &welcome);
    const bool may_manage = json_is_true(json_object_get(welcome, "may_manage"));
    json_decref(welcome);
    return may_manage;
}

int daemon_subscribe_with_pictures(mvec_client *client, const char *const *streams,
                                   enum mvec_delivery delivery) {
    const int status = mvec_subscribe_pictures(client, streams, delivery, false);
    if (status == 0 || strcmp(mvec_error_code(), "forbidden") != 0)
        return status;
    log_warning("events will have no pictures: %s", mvec_error());
    return mvec_subscribe_events(client, streams, delivery, false);
}
