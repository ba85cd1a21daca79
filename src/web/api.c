#include "web/api.h"

#include "base/field.h"
#include "base/text.h"
#include "cli/daemon_json.h"
#include "cli/motion_picture.h"
#include "cli/output/print.h"
#include "web/probe_process.h"
#include "wire/json_members.h"
#include "wire/number_json.h"

enum { EVENTS_IN_A_PAGE = 48, ARROWS_ACROSS = 64, FIELD_SECONDS = 2 };

struct api_call {
    const struct api_sources *sources;
    struct MHD_Connection *connection;
    const char *path;
    json_t *body;
    mvec_client *client;
    struct history *history;
};

/* Consumes the JSON. */
static struct api_reply reply_with(unsigned status, json_t *json) {
    char *text = json_dumps(json, JSON_COMPACT | WIRE_PRECISION);
    json_decref(json);
    return (struct api_reply){status, "application/json", text, text ? strlen(text) : 0};
}

struct api_reply api_refuse(unsigned status, const char *message) {
    struct error shown;
    text_printable(shown.text, sizeof shown.text, message);
    return reply_with(status, json_pack("{ss}", "error", shown.text));
}

static struct api_reply pass_on_failure(void) {
    const char *code = mvec_error_code();
    return api_refuse(!strcmp(code, "forbidden")        ? MHD_HTTP_FORBIDDEN
                      : !strcmp(code, "unknown_stream") ? MHD_HTTP_NOT_FOUND
                      : *code                           ? MHD_HTTP_CONFLICT
                                                        : MHD_HTTP_SERVICE_UNAVAILABLE,
                      mvec_error());
}

/* NULL if it is absent or empty. */
static const char *argument(const struct api_call *call, const char *key) {
    const char *value = MHD_lookup_connection_value(call->connection, MHD_GET_ARGUMENT_KIND, key);
    return value && *value ? value : NULL;
}

static double number(const struct api_call *call, const char *key, double otherwise) {
    const double value = argument(call, key) ? strtod(argument(call, key), NULL) : NAN;
    return value >= 0 && value < 0x1p53 ? value : otherwise;
}

static struct api_reply get_status(struct api_call *call) {
    json_t *status = NULL;
    if (daemon_ask(call->client, json_pack("{ss sb}", "request", "status", "brief", true), &status) < 0)
        return pass_on_failure();
    json_object_set_new(status, "may_manage", json_boolean(daemon_may_manage(call->client)));
    recorder_describe(call->sources->recorder, status);
    if (history_open(call->sources->directory, false, &call->history, &(struct error){0}) == 0) {
        size_t i = 0;
        json_t *stream = NULL;
        json_array_foreach(json_object_get(status, "streams"), i, stream)
            json_object_set_new(stream, "last_event",
                                json_real(history_latest(call->history, member_text(stream, "name"))));
    }
    return reply_with(MHD_HTTP_OK, status);
}

static struct api_reply get_stream(struct api_call *call) {
    json_t *stream = NULL;
    if (daemon_ask_stream(call->client, argument(call, "name") ? argument(call, "name") : "", &stream) < 0)
        return pass_on_failure();
    return stream ? reply_with(MHD_HTTP_OK, stream)
                  : api_refuse(MHD_HTTP_NOT_FOUND, "there is no camera of that name");
}

/* Each is x, y, and the way that the block has gone, in pixels. */
static json_t *arrows_of(const mvec_field *field) {
    json_t *arrows = json_array();
    const int step = divide_up(max_int(field->cols, field->rows), ARROWS_ACROSS);
    for (int row = step / 2; row < field->rows; row += step) {
        for (int col = step / 2; col < field->cols; col += step) {
            const mvec_vector vector = mvec_field_vectors(field)[row * field->cols + col];
            if (hypot(vector.dx, vector.dy) >= QUARTERS / 2.0)
                json_array_append_new(
                    arrows, json_pack("[ffff]", (col + 0.5) * field->block, (row + 0.5) * field->block,
                                      -(double)vector.dx / QUARTERS, -(double)vector.dy / QUARTERS));
        }
    }
    return json_pack("{si si si so so}", "width", field->width, "height", field->height, "spacing",
                     step * field->block, "arrows", arrows, "objects", objects_to_json(field));
}

/* A line of JSON about it, and then the JPEG. */
static struct api_reply get_picture(struct api_call *call) {
    struct motion_picture taken = {0};
    if (motion_picture_take(&taken, call->client, argument(call, "name") ? argument(call, "name") : "",
                            MVEC_JPEG, (int)fmin(number(call, "width", 0), INT16_MAX),
                            argument(call, "motion") ? FIELD_SECONDS : 0) < 0) {
        motion_picture_free(&taken);
        return pass_on_failure();
    }
    const mvec_picture *picture = mvec_message_picture(taken.picture);
    struct api_reply reply =
        reply_with(MHD_HTTP_OK, json_pack("{sI si sf so*}", "frame", (json_int_t)picture->frame, "rotation",
                                          picture->rotation, "pixel_aspect", picture->pixel_aspect, "motion",
                                          taken.field ? arrows_of(mvec_message_field(taken.field)) : NULL));
    char *bytes = reply.bytes ? malloc(reply.size + 1 + picture->size) : NULL;
    if (bytes) {
        memcpy(bytes, reply.bytes, reply.size);
        bytes[reply.size] = '\n';
        memcpy(bytes + reply.size + 1, picture->data, picture->size);
    }
    free(reply.bytes);
    reply =
        (struct api_reply){MHD_HTTP_OK, "application/octet-stream", bytes, reply.size + 1 + picture->size};
    motion_picture_free(&taken);
    return reply;
}

static struct api_reply get_events(struct api_call *call) {
    const struct history_query query = {argument(call, "name"),
                                        argument(call, "place"),
                                        number(call, "from", 0),
                                        number(call, "until", INFINITY),
                                        (int64_t)number(call, "before", 0x1p53),
                                        .newest_first = true,
                                        .limit = EVENTS_IN_A_PAGE};
    json_t *events = NULL;
    struct error error;
    if (history_list(call->history, &query, &events, &error) == 0)
        return reply_with(MHD_HTTP_OK, json_pack("{so sb}", "events", events, "has_more",
                                                 json_array_size(events) == EVENTS_IN_A_PAGE));
    json_decref(events);
    return api_refuse(MHD_HTTP_SERVICE_UNAVAILABLE, error.text);
}

static struct api_reply get_places(struct api_call *call) {
    return reply_with(MHD_HTTP_OK, history_places(call->history, argument(call, "name")));
}

static struct api_reply get_event_picture(struct api_call *call) {
    uint8_t *file = NULL;
    size_t size = 0;
    struct error error;
    const int status = history_picture(call->history, (int64_t)number(call, "id", 0), &file, &size, &error);
    return status < 0
               ? api_refuse(status == -ENOENT ? MHD_HTTP_NOT_FOUND : MHD_HTTP_SERVICE_UNAVAILABLE, error.text)
               : (struct api_reply){MHD_HTTP_OK, "image/jpeg", file, size};
}

/* The path names the daemon's request, and the body has its keys. */
static struct api_reply post_change(struct api_call *call) {
    json_t *result = NULL;
    json_object_set_new(call->body, "request", json_string(call->path));
    return daemon_ask(call->client, json_incref(call->body), &result) < 0 ? pass_on_failure()
                                                                          : reply_with(MHD_HTTP_OK, result);
}

/* A probe connects wherever it is told to, so it takes the right to add a stream. */
static struct api_reply post_probe(struct api_call *call) {
    if (!daemon_may_manage(call->client))
        return api_refuse(MHD_HTTP_FORBIDDEN, "only a user who may add streams may probe a camera");
    json_t *report = NULL;
    struct error error;
    return probe_process_run(member_text_or_empty(call->body, "url"),
                             member_text_or_empty(call->body, "user"),
                             member_text_or_empty(call->body, "password"), &report, &error) < 0
               ? api_refuse(MHD_HTTP_SERVICE_UNAVAILABLE, error.text)
               : reply_with(MHD_HTTP_OK, report);
}

static const struct route {
    const char *path;
    struct api_reply (*answer)(struct api_call *call);
    enum { READS_DAEMON, READS_HISTORY, CHANGES } kind;
} routes[] = {
    {"status", get_status, READS_DAEMON},   {"stream", get_stream, READS_DAEMON},
    {"picture", get_picture, READS_DAEMON}, {"events", get_events, READS_HISTORY},
    {"places", get_places, READS_HISTORY},  {"event-picture", get_event_picture, READS_HISTORY},
    {"add", post_change, CHANGES},          {"remove", post_change, CHANGES},
    {"set", post_change, CHANGES},          {"probe", post_probe, CHANGES},
};

struct api_reply api_answer(const struct api_sources *sources, struct MHD_Connection *connection,
                            const char *path, json_t *body) {
    const struct route *route = routes;
    while (route < routes + COUNT_OF(routes) && strcmp(route->path, path) != 0)
        route++;
    if (route == routes + COUNT_OF(routes))
        return api_refuse(MHD_HTTP_NOT_FOUND, "there is no such path");
    if ((route->kind == CHANGES) != !!body)
        return api_refuse(MHD_HTTP_METHOD_NOT_ALLOWED, body ? "this path takes GET" : "this path takes POST");
    struct api_call call = {sources, connection, path, body, NULL, NULL};
    struct error error;
    if (route->kind == READS_HISTORY && history_open(sources->directory, false, &call.history, &error) < 0)
        return api_refuse(MHD_HTTP_SERVICE_UNAVAILABLE, error.text);
    if (route->kind != READS_HISTORY && mvec_connect(sources->socket, &call.client) < 0)
        return pass_on_failure();
    const struct api_reply reply = route->answer(&call);
    mvec_close(call.client);
    history_close(call.history);
    return reply;
}
