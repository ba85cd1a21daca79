#include "daemon/requests/requests.h"

#include "config.h"
#include "daemon/requests/context_requests.h"
#include "daemon/requests/deferred_call.h"
#include "daemon/streams/stream_edits.h"
#include "wire/message.h"

#include <stdio.h>

static json_t *answer_by_status(struct call *call, int status) {
    switch (-status) {
    case 0:
        return json_object();
    case EINVAL:
        return call_refuse(call, "bad_value");
    case ENOENT:
        return call_refuse(call, "unknown_stream");
    case ENOKEY:
        return call_refuse(call, "unknown_option");
    case EEXIST:
        return call_refuse(call, "stream_exists");
    case ENOSPC:
        return call_refuse(call, "limit_reached");
    default:
        return call_refuse(call, "no_resources");
    }
}

static const char *text_of(const struct call *call, const char *key) {
    return json_string_value(call_value(call, key));
}

static json_t *describe_limits(const struct account *account) {
    const struct {
        const char *key;
        json_int_t value;
    } limits[] = {
        {"request_bytes", WIRE_MAX_REQUEST_BYTES},
        {"message_bytes", WIRE_MAX_MESSAGE_BYTES},
        {"streams", MAX_STREAMS},
        {"clients", MAX_CLIENTS},
        {"user_clients", account->may_manage ? MAX_CLIENTS : MAX_USER_CLIENTS},
        {"user_contexts", account->may_manage ? MAX_CONTEXTS : MAX_USER_CONTEXTS},
        {"user_memory_bytes", account->limit},
        {"memory_bytes", account->budget->limit},
        {"name_bytes", MAX_NAME_BYTES},
        {"frame_side", PLANE_MAX_SIDE},
        {"frame_pixels", PLANE_MAX_PIXELS},
        {"subscription_fields", SUBSCRIPTION_FIELDS},
        {"subscription_bytes", SUBSCRIPTION_BYTES},
        {"backlog_bytes", BACKLOG_BYTES},
        {"contexts", MAX_CONTEXTS},
        {"context_bytes", (json_int_t)MAX_CONTEXT_MIB << 20},
        {"client_contexts", MAX_CLIENT_CONTEXTS},
        {"client_context_bytes", (json_int_t)MAX_CLIENT_CONTEXT_MIB << 20},
        {"slots", MAX_SLOTS},
        {"references", MAX_REFERENCES},
        {"data_bytes", WIRE_MAX_DATA_BYTES},
        {"pending_requests", MAX_PENDING_REQUESTS},
        {"pending_bytes", MAX_PENDING_BYTES},
    };
    json_t *all = json_object();
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        json_object_set_new(all, limits[i].key, json_integer(limits[i].value));
    return all;
}

static json_t *hello(struct call *call) {
    const json_t *version = call_value(call, "version");
    if (!json_is_integer(version))
        return REFUSE(call, "bad_request", "hello needs a whole number as its 'version'");
    if (json_integer_value(version) < 1)
        return REFUSE(call, "unsupported_version", "this daemon speaks version %d of the protocol",
                      WIRE_VERSION);
    call->client->greeted = true;
    return json_pack("{si ss s[sssssssss] sb sb so}", "version", WIRE_VERSION, "daemon", PACKAGE_STRING,
                     "capabilities", "subscribe", "manage", "reload", "contexts", "events", "set", "objects",
                     "pictures", "filter", "may_manage", call->client->account->may_manage, "may_see",
                     call->client->may_see, "limits", describe_limits(call->client->account));
}

struct selection {
    struct served_stream *streams[MAX_STREAMS];
    int count;
    bool all;
};

/* The streams that a request names, or all if it has no list. Returns the reply, or refuses. */
static json_t *select_streams(struct call *call, struct selection *selection) {
    static const char expectation[] =
        "'streams' must be a list of names, no longer than the limit on streams";
    const struct stream_table *table = call->services->streams;
    const json_t *names = call_value(call, "streams");
    selection->all = !names;
    if (names && (!json_is_array(names) || json_array_size(names) > MAX_STREAMS))
        return REFUSE(call, "bad_request", "%s", expectation);
    selection->count = names ? (int)json_array_size(names) : stream_table_count(table);
    int status = 0;
    for (int i = 0; status == 0 && i < selection->count; i++) {
        const char *name = json_string_value(json_array_get(names, (size_t)i));
        if (!names)
            selection->streams[i] = stream_table_at(table, i);
        else if (name)
            status = stream_table_find(table, name, &selection->streams[i], &call->error);
        else
            return REFUSE(call, "bad_request", "%s", expectation);
    }
    return answer_by_status(call, status);
}

/* Its place among the words, the first of which is the default, and which end with NULL; or -1. */
static int read_choice(const struct call *call, const char *key, const char *const *words) {
    const char *word = call_value(call, key) ? text_of(call, key) : words[0];
    for (int i = 0; word && words[i]; i++)
        if (!strcmp(word, words[i]))
            return i;
    return -1;
}

static json_t *refuse_pictures(struct call *call) {
    return REFUSE(
        call, "forbidden",
        "only root, the daemon's own user, its admin_group and its picture_group may see pictures; try sudo");
}

static json_t *subscribe(struct call *call) {
    const int delivery =
        read_choice(call, "delivery", (const char *[]){"auto", "latest", "lossless", "passive", NULL});
    const int content = read_choice(call, "content", (const char *[]){"fields", "events", "both", NULL});
    if (delivery < 0)
        return REFUSE(call, "bad_value", "delivery must be auto|latest|lossless|passive");
    if (content < 0)
        return REFUSE(call, "bad_value", "content must be fields|events|both");
    static const char *const switches[] = {"vectors", "objects", "pictures", "luma"};
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (call_value(call, switches[i]) && !json_is_boolean(call_value(call, switches[i])))
            return REFUSE(call, "bad_value", "%s must be true or false", switches[i]);
    const enum field_form form = json_is_false(call_value(call, "vectors"))  ? FORM_OBJECTS
                                 : json_is_true(call_value(call, "objects")) ? FORM_BOTH
                                                                             : FORM_VECTORS;
    const struct terms terms = {(enum delivery)delivery, (enum content)content, form,
                                json_is_true(call_value(call, "pictures")),
                                json_is_true(call_value(call, "luma"))};
    if ((terms.pictures || terms.luma) && !call->client->may_see)
        return refuse_pictures(call);
    struct selection selection;
    json_t *reply = select_streams(call, &selection);
    if (reply && selection.all)
        stream_table_subscribe_to_new(call->services->streams, &call->client->wildcard,
                                      &call->client->subscriber, terms);
    for (int i = 0; reply && i < selection.count; i++)
        if (!selection.all || served_stream_origin(selection.streams[i]) != ORIGIN_TEMPORARY)
            served_stream_subscribe(selection.streams[i], &call->client->subscriber, terms);
    return reply;
}

static json_t *unsubscribe(struct call *call) {
    struct selection selection;
    json_t *reply = select_streams(call, &selection);
    if (reply && selection.all)
        wildcard_subscription_end(&call->client->wildcard);
    for (int i = 0; reply && i < selection.count; i++)
        served_stream_unsubscribe(selection.streams[i], &call->client->subscriber);
    return reply;
}

static json_t *snapshot(struct call *call) {
    if (!call->client->may_see)
        return refuse_pictures(call);
    const json_t *width = call_value(call, "max_width");
    const json_t *frame = call_value(call, "frame");
    const int format = read_choice(call, "format", (const char *[]){"jpeg", "png", NULL});
    if (!text_of(call, "name"))
        return REFUSE(call, "bad_request", "snapshot needs a string as its 'name'");
    if (format < 0)
        return REFUSE(call, "bad_value", "format must be jpeg|png");
    if (width && (json_integer_value(width) < 1 || json_integer_value(width) > PLANE_MAX_SIDE))
        return REFUSE(call, "bad_value", "max_width must be a whole number from 1 to %d", PLANE_MAX_SIDE);
    if (frame && (!json_is_integer(frame) || json_integer_value(frame) < 0))
        return REFUSE(call, "bad_value", "frame must be a whole number from 0");
    struct served_stream *served = NULL;
    const int status =
        stream_table_find(call->services->streams, text_of(call, "name"), &served, &call->error);
    if (status < 0)
        return answer_by_status(call, status);
    if (served_stream_check_picture(served, &call->error) < 0)
        return call_refuse(call, "no_picture");
    const struct picture_ask ask = {frame ? (uint64_t)json_integer_value(frame) : NEWEST_FRAME, false,
                                    (enum picture_format)format, (int)json_integer_value(width)};
    struct deferred_call *deferred = deferred_call_hold(call);
    if (deferred)
        served_stream_snapshot(served, &ask, reply_begin(reply_to(call->request->json)), deferred_call_reply,
                               deferred);
    return NULL;
}

static struct packet *reply_to_call(const struct call *call, json_t *result) {
    const struct reply_to to = reply_to(call->request->json);
    return call->code ? reply_with_error(to, call->code, &call->error) : reply_with_result(to, result);
}

static json_t *defer_to_reconciler(struct call *call, deferred_handler *handler) {
    return deferred_call_start(call, call->services->reconciler->queue, handler);
}

static struct packet *run_add(struct call *call) {
    const int status = stream_edit_add(call->services->reconciler, text_of(call, "name"),
                                       text_of(call, "url"), call_value(call, "options"),
                                       json_is_true(call_value(call, "temporary")), &call->error);
    return reply_to_call(call, answer_by_status(call, status));
}

static json_t *add(struct call *call) {
    const char *url = text_of(call, "url");
    const json_t *given = call_value(call, "options");
    if (!text_of(call, "name") || !url || (given && !json_is_object(given)))
        return REFUSE(call, "bad_request",
                      "add needs 'name' and 'url' as strings, and any 'options' as an object");
    if (call_value(call, "temporary") && !json_is_boolean(call_value(call, "temporary")))
        return REFUSE(call, "bad_value", "temporary must be true or false");
    if (url_is_stdin(url))
        return REFUSE(call, "bad_value", "standard input can only be given on the daemon's command line");
    return defer_to_reconciler(call, run_add);
}

static struct packet *run_reload(struct call *call) {
    json_t *result = reconciler_reload(call->services->reconciler, &call->error);
    return reply_to_call(call, result ? result : call_refuse(call, "bad_config"));
}

static json_t *reload(struct call *call) {
    return defer_to_reconciler(call, run_reload);
}

static struct packet *run_remove(struct call *call) {
    const int status = stream_edit_remove(call->services->reconciler, text_of(call, "name"), &call->error);
    return reply_to_call(call, answer_by_status(call, status));
}

static json_t *remove_stream(struct call *call) {
    if (!text_of(call, "name"))
        return REFUSE(call, "bad_request", "remove needs a string as its 'name'");
    return defer_to_reconciler(call, run_remove);
}

static struct packet *run_set(struct call *call) {
    json_t *result = NULL;
    const int status = stream_edit_set(call->services->reconciler, text_of(call, "name"),
                                       call_value(call, "options"), &result, &call->error);
    return reply_to_call(call, status == 0 ? result : answer_by_status(call, status));
}

static json_t *set_options(struct call *call) {
    if (!text_of(call, "name") || !json_is_object(call_value(call, "options")))
        return REFUSE(call, "bad_request",
                      "set needs a string as its 'name', and an object as its 'options'");
    return defer_to_reconciler(call, run_set);
}

static struct packet *run_status(struct call *call) {
    const bool with_options = !json_is_true(call_value(call, "brief"));
    return reply_with_text(reply_to(call->request->json),
                           status_to_text(call->services->reporter, with_options, call->deferred_at));
}

static json_t *report_status(struct call *call) {
    const json_t *brief = call_value(call, "brief");
    if (brief && !json_is_boolean(brief))
        return REFUSE(call, "bad_request", "'brief' must be true or false");
    return deferred_call_start(call, &call->services->reporter->queue, run_status);
}

enum permission { FOR_ALL, FOR_MANAGERS };

static const struct handler {
    const char *name;
    call_handler *answer;
    enum permission who;
    const char *keys[10];
} handlers[] = {
    {"hello", hello, FOR_ALL, {"version"}},
    {"subscribe",
     subscribe,
     FOR_ALL,
     {"streams", "delivery", "content", "vectors", "objects", "pictures", "luma"}},
    {"snapshot", snapshot, FOR_ALL, {"name", "format", "max_width", "frame"}},
    {"unsubscribe", unsubscribe, FOR_ALL, {"streams"}},
    {"add", add, FOR_MANAGERS, {"name", "url", "options", "temporary"}},
    {"remove", remove_stream, FOR_MANAGERS, {"name"}},
    {"set", set_options, FOR_MANAGERS, {"name", "options"}},
    {"reload", reload, FOR_MANAGERS, {NULL}},
    {"status", report_status, FOR_ALL, {"brief"}},
    {"open", request_open, FOR_ALL, {"width", "height", "slots", "memory", "options", "format"}},
    {"put", request_put, FOR_ALL, {"context", "slot", "offset", "stride"}},
    {"search",
     request_search,
     FOR_ALL,
     {"context", "slot", "references", "blocks", "options", "output", "partitions", "region"}},
    {"filter",
     request_filter,
     FOR_ALL,
     {"context", "slot", "references", "output", "strength", "tolerance", "motion"}},
    {"close", request_close, FOR_ALL, {"context"}},
};

static bool takes_key(const struct handler *handler, const char *key) {
    for (const char *const *known = handler->keys; *known; known++)
        if (!strcmp(*known, key))
            return true;
    /* A newer client must be able to greet an older daemon. */
    return handler->answer == hello || !strcmp(key, "id") || !strcmp(key, "tag") || !strcmp(key, "request");
}

static json_t *answer_with(const struct handler *handler, struct call *call) {
    const struct request *request = call->request;
    for (void *at = json_object_iter(request->json); at; at = json_object_iter_next(request->json, at))
        if (!takes_key(handler, json_object_iter_key(at)))
            return REFUSE(call, "unknown_option", "%s takes no '%.40s'", handler->name,
                          json_object_iter_key(at));
    if (handler->answer != hello && call_value(call, "tag") && !json_is_integer(call_value(call, "tag")))
        return REFUSE(call, "bad_request", "a 'tag' must be a whole number");
    if (request->storage && handler->answer != request_put && handler->answer != request_search)
        return REFUSE(call, "bad_request", "%s takes no data after its JSON", handler->name);
    if (request->storage && !request->data && request->data_size <= WIRE_MAX_DATA_BYTES) {
        /* It was refused as it began to arrive, and there may be room again by now. */
        if (account_check(call->client->account, (int64_t)request->data_size, "the frame", &call->error) == 0)
            error_format(&call->error, "the memory budget had no room for the frame");
        return call_refuse(call, "limit_reached");
    }
    if (request->storage && !request->data)
        return REFUSE(call, "limit_reached", "%zu bytes of data are more than the limit of 64 MiB",
                      request->data_size);
    return handler->answer(call);
}

static json_t *dispatch(struct call *call) {
    const char *name = text_of(call, "request");
    if (!name)
        return REFUSE(call, "bad_request", "a request needs a string as its 'request'");
    const struct handler *handler = handlers;
    while (handler < handlers + COUNT_OF(handlers) && strcmp(handler->name, name) != 0)
        handler++;
    if (handler == handlers + COUNT_OF(handlers))
        return REFUSE(call, "unknown_request", "unknown request '%.40s'", name);
    if (!call->client->greeted && handler->answer != hello)
        return REFUSE(call, "hello_required", "the first request must be hello");
    if (handler->who == FOR_MANAGERS && !call->client->account->may_manage)
        return REFUSE(call, "forbidden",
                      "only root, the daemon's own user and its admin_group may %s%s; try sudo", name,
                      handler->answer == reload        ? ""
                      : handler->answer == set_options ? " options"
                                                       : " streams");
    return answer_with(handler, call);
}

void requests_answer(struct client *client, struct request *request) {
    struct connection *connection = client->subscriber.connection;
    if (!json_is_integer(json_object_get(request->json, "id"))) {
        connection_dismiss(connection, "bad_message", "a request has no whole number as its 'id'");
        return;
    }
    struct call call = {.client = client, .services = client->services, .request = request};
    json_t *result = dispatch(&call);
    if (!call.deferred)
        client_reply(client, reply_to_call(&call, result));
}
