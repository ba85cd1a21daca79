#include "base/integer.h"
#include "client/client.h"
#include "client/failure.h"
#include "client/request_json.h"

#include <stdbool.h>

static json_t *with_streams(json_t *request, const char *const *streams) {
    if (!streams)
        return request;
    json_t *names = json_array();
    for (; names && *streams; streams++) {
        if (json_array_append_new(names, json_string(*streams)) < 0) {
            json_decref(names);
            names = NULL;
        }
    }
    return request_with(request, "streams", names);
}

static int subscribe(mvec_client *client, const char *const *streams, enum mvec_delivery delivery,
                     const char *content, const char *switch_key, bool is_on) {
    static const char *const names[] = {"auto", "latest", "lossless", "passive"};
    if ((size_t)delivery >= COUNT_OF(names))
        return FAIL(local_failure(), EINVAL, "unknown delivery %d", (int)delivery);
    json_t *request =
        json_pack("{ss ss ss*}", "request", "subscribe", "delivery", names[delivery], "content", content);
    if (switch_key)
        request = request_with(request, switch_key, json_boolean(is_on));
    return client_call(client, with_streams(request, streams), NULL);
}

int mvec_subscribe(mvec_client *client, const char *const *streams, enum mvec_delivery delivery) {
    return subscribe(client, streams, delivery, NULL, NULL, false);
}

int mvec_subscribe_events(mvec_client *client, const char *const *streams, enum mvec_delivery delivery,
                          int with_fields) {
    return subscribe(client, streams, delivery, with_fields ? "both" : "events", NULL, false);
}

int mvec_subscribe_objects(mvec_client *client, const char *const *streams, enum mvec_delivery delivery,
                           int with_events) {
    return subscribe(client, streams, delivery, with_events ? "both" : "fields", "vectors", false);
}

int mvec_subscribe_pictures(mvec_client *client, const char *const *streams, enum mvec_delivery delivery,
                            int with_fields) {
    return subscribe(client, streams, delivery, with_fields ? "both" : "events", "pictures", true);
}

int mvec_snapshot(mvec_client *client, const char *stream, enum mvec_picture_format format, int max_width,
                  int64_t frame, mvec_message **message) {
    json_t *request = json_pack("{ss ss ss so* so*}", "request", "snapshot", "name", stream, "format",
                                format == MVEC_PNG ? "png" : "jpeg", "max_width",
                                max_width ? json_integer(max_width) : NULL, "frame",
                                frame < 0 ? NULL : json_integer(frame));
    int status = client_ask(client, request, message);
    if (status == 0 && !mvec_message_picture(*message))
        status = FAIL(local_failure(), EPROTO, "the daemon's reply has no picture");
    if (status < 0) {
        mvec_message_free(*message);
        *message = NULL;
    }
    return status;
}

int mvec_unsubscribe(mvec_client *client, const char *const *streams) {
    return client_call(client, with_streams(json_pack("{ss}", "request", "unsubscribe"), streams), NULL);
}

int mvec_add(mvec_client *client, const char *name, const char *url, const char *const *options) {
    json_t *source = json_string(url);
    if (url && !source)
        return FAIL(local_failure(), EINVAL,
                    "the URL or the file's name is not UTF-8; rename the file, or link to it");
    json_t *request = json_pack("{ss so ss}", "request", "add", "url", source, "name", name);
    int status = request_set_options(&request, options);
    return status < 0 ? status : client_call(client, request, NULL);
}

int mvec_remove(mvec_client *client, const char *name) {
    return client_call(client, json_pack("{ss ss}", "request", "remove", "name", name), NULL);
}

int mvec_reload(mvec_client *client, char **json) {
    return client_call(client, json_pack("{ss}", "request", "reload"), json);
}

int mvec_status(mvec_client *client, char **json) {
    return client_call(client, json_pack("{ss}", "request", "status"), json);
}

int mvec_request(mvec_client *client, const char *json, char **result) {
    json_t *request = json_loads(json, 0, NULL);
    if (json_is_object(request))
        return client_call(client, request, result);
    json_decref(request);
    if (result)
        *result = NULL;
    return FAIL(local_failure(), EINVAL, "a request must be a JSON object, and all its text UTF-8");
}
