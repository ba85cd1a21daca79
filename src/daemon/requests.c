#include "daemon/requests.h"

#include "base/text.h"
#include "config.h"
#include "daemon/roster.h"
#include "wire/message.h"

#include <stdio.h>

/* A request on its way to a reply. */
struct call {
    struct client *client;
    json_t *request;
    const char *code; /* set if it is refused */
    struct error error;
};

static json_t *refuse(struct call *call, const char *code) {
    call->code = code;
    return NULL;
}

static json_t *refuse_malformed(struct call *call, const char *expectation) {
    error_format(&call->error, "%s", expectation);
    return refuse(call, "bad_request");
}

static json_t *answer_for_hub(struct call *call, int status) {
    switch (-status) {
    case 0:
        return json_object();
    case EINVAL:
        return refuse(call, "bad_value");
    case ENOENT:
        return refuse(call, "unknown_stream");
    case EEXIST:
        return refuse(call, "stream_exists");
    case ENOSPC:
        return refuse(call, "limit_reached");
    default:
        return refuse(call, "no_resources");
    }
}

static const char *text_of(const struct call *call, const char *key) {
    return json_string_value(json_object_get(call->request, key));
}

static json_t *hello(struct call *call) {
    const json_t *version = json_object_get(call->request, "version");
    if (!json_is_integer(version))
        return refuse_malformed(call, "hello needs a whole number as its 'version'");
    if (json_integer_value(version) < 1) {
        error_format(&call->error, "this daemon speaks version %d of the protocol", WIRE_VERSION);
        return refuse(call, "unsupported_version");
    }
    call->client->greeted = true;
    return json_pack(
        "{si ss s[sss] s{si si si si si si si si si si}}", "version", WIRE_VERSION, "daemon", PACKAGE_STRING,
        "capabilities", "subscribe", "manage", "reload", "limits", "request_bytes", WIRE_MAX_REQUEST_BYTES,
        "message_bytes", WIRE_MAX_MESSAGE_BYTES, "streams", MAX_STREAMS, "clients", MAX_CLIENTS, "name_bytes",
        MAX_NAME_BYTES, "frame_side", PLANE_MAX_SIDE, "frame_pixels", PLANE_MAX_PIXELS, "subscription_fields",
        SUBSCRIPTION_FIELDS, "subscription_bytes", SUBSCRIPTION_BYTES, "backlog_bytes", BACKLOG_BYTES);
}

struct selection {
    struct channel *channels[MAX_STREAMS];
    int count;
    bool all;
};

/* The streams that a request names, or all if it has no list. Returns the reply, or refuses. */
static json_t *select_streams(struct call *call, struct selection *selection) {
    static const char expectation[] =
        "'streams' must be a list of names, no longer than the limit on streams";
    const struct hub *hub = call->client->hub;
    const json_t *names = json_object_get(call->request, "streams");
    selection->all = !names;
    if (names && (!json_is_array(names) || json_array_size(names) > MAX_STREAMS))
        return refuse_malformed(call, expectation);
    selection->count = names ? (int)json_array_size(names) : hub->channel_count;
    int status = 0;
    for (int i = 0; status == 0 && i < selection->count; i++) {
        const char *name = json_string_value(json_array_get(names, (size_t)i));
        if (!names)
            selection->channels[i] = hub->channels[i];
        else if (name)
            status = hub_find(hub, name, &selection->channels[i], &call->error);
        else
            return refuse_malformed(call, expectation);
    }
    return answer_for_hub(call, status);
}

static bool read_delivery(const struct call *call, enum delivery *delivery) {
    static const char *const names[] = {"auto", "latest", "lossless"};
    const char *name = json_object_get(call->request, "delivery") ? text_of(call, "delivery") : "auto";
    for (size_t i = 0; name && i < COUNT_OF(names); i++) {
        if (!strcmp(name, names[i])) {
            *delivery = (enum delivery)i;
            return true;
        }
    }
    return false;
}

static json_t *subscribe(struct call *call) {
    enum delivery delivery = DELIVERY_AUTO;
    if (!read_delivery(call, &delivery)) {
        error_format(&call->error, "delivery must be auto|latest|lossless");
        return refuse(call, "bad_value");
    }
    struct selection selection;
    json_t *reply = select_streams(call, &selection);
    if (reply && selection.all) {
        call->client->follows_all = true;
        call->client->delivery_for_all = delivery;
    }
    for (int i = 0; reply && i < selection.count; i++)
        channel_subscribe(selection.channels[i], &call->client->subscriber, delivery);
    return reply;
}

static json_t *unsubscribe(struct call *call) {
    struct selection selection;
    json_t *reply = select_streams(call, &selection);
    if (reply && selection.all)
        call->client->follows_all = false;
    for (int i = 0; reply && i < selection.count; i++)
        channel_unsubscribe(selection.channels[i], &call->client->subscriber);
    return reply;
}

static json_t *add(struct call *call) {
    const char *name = text_of(call, "name");
    const char *url = text_of(call, "url");
    json_t *given = json_object_get(call->request, "options");
    if (!name || !url || (given && !json_is_object(given)))
        return refuse_malformed(call,
                                "add needs 'name' and 'url' as strings, and any 'options' as an object");
    if (url_is_stdin(url)) {
        error_format(&call->error, "standard input can only be given on the daemon's command line");
        return refuse(call, "bad_value");
    }
    int status = roster_add(call->client->hub->roster, name, url, given, &call->error);
    return status == -ENOENT ? refuse(call, "unknown_option") : answer_for_hub(call, status);
}

static json_t *reload(struct call *call) {
    json_t *result = roster_reload(call->client->hub->roster, &call->error);
    return result ? result : refuse(call, "bad_config");
}

static json_t *remove_stream(struct call *call) {
    const char *name = text_of(call, "name");
    if (!name)
        return refuse_malformed(call, "remove needs a string as its 'name'");
    return answer_for_hub(call, roster_remove(call->client->hub->roster, name, &call->error));
}

static json_t *report_status(struct call *call) {
    const struct hub *hub = call->client->hub;
    const struct backend_info *backend = backend_info(engine_backend(hub->engines.engines[0]));
    struct error fallback;
    text_printable(fallback.text, sizeof fallback.text, backend->fallback.text);
    json_t *streams = json_array();
    for (int i = 0; i < hub->channel_count; i++)
        json_array_append_new(streams, channel_describe(hub->channels[i]));
    json_t *gpus = json_array();
    for (int i = 0; backend->gpu && i < hub->engines.count; i++) {
        const struct backend_info *each = backend_info(engine_backend(hub->engines.engines[i]));
        json_array_append_new(gpus, json_pack("{si ss}", "gpu", each->ordinal, "device", each->device));
    }
    return json_pack("{ss ss ss so ss? si so}", "version", PACKAGE_VERSION, "backend",
                     backend_kind_name(backend->kind), "device", backend->device, "gpus", gpus, "fallback",
                     *fallback.text ? fallback.text : NULL, "clients", hub->client_count, "streams", streams);
}

static const struct handler {
    const char *name;
    json_t *(*answer)(struct call *call);
    const char *keys[4];
} handlers[] = {
    {"hello", hello, {"version"}},
    {"subscribe", subscribe, {"streams", "delivery"}},
    {"unsubscribe", unsubscribe, {"streams"}},
    {"add", add, {"name", "url", "options"}},
    {"remove", remove_stream, {"name"}},
    {"reload", reload, {NULL}},
    {"status", report_status, {NULL}},
};

static bool takes_key(const struct handler *handler, const char *key) {
    for (const char *const *known = handler->keys; *known; known++)
        if (!strcmp(*known, key))
            return true;
    /* A newer client must be able to greet an older daemon. */
    return handler->answer == hello || !strcmp(key, "id") || !strcmp(key, "request");
}

static json_t *dispatch(struct call *call) {
    const char *name = text_of(call, "request");
    if (!name)
        return refuse_malformed(call, "a request needs a string as its 'request'");
    const struct handler *handler = handlers;
    while (handler < handlers + COUNT_OF(handlers) && strcmp(handler->name, name) != 0)
        handler++;
    if (handler == handlers + COUNT_OF(handlers)) {
        error_format(&call->error, "unknown request '%.40s'", name);
        return refuse(call, "unknown_request");
    }
    if (!call->client->greeted && handler->answer != hello) {
        error_format(&call->error, "the first request must be hello");
        return refuse(call, "hello_required");
    }
    for (void *at = json_object_iter(call->request); at; at = json_object_iter_next(call->request, at)) {
        if (!takes_key(handler, json_object_iter_key(at))) {
            error_format(&call->error, "%s takes no '%.40s'", name, json_object_iter_key(at));
            return refuse(call, "unknown_option");
        }
    }
    return handler->answer(call);
}

void requests_answer(struct client *client, json_t *request) {
    struct connection *connection = client->subscriber.connection;
    json_t *id = json_object_get(request, "id");
    if (!json_is_integer(id)) {
        connection_dismiss(connection, "bad_message", "a request has no whole number as its 'id'");
        return;
    }
    struct call call = {.client = client, .request = request};
    json_t *result = dispatch(&call);
    struct error message;
    text_printable(message.text, sizeof message.text, call.error.text);
    json_t *reply =
        call.code ? json_pack("{sO s{ss ss}}", "id", id, "error", "code", call.code, "message", message.text)
                  : json_pack("{sO so}", "id", id, "result", result);
    connection_send(connection, packet_from_json(reply));
}
