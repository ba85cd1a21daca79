#include "fleet/records/event_log.h"

#include "base/clock.h"
#include "fleet/records/store.h"
#include "wire/event_json.h"
#include "wire/number_json.h"

#define ID_HEADER "Nats-Msg-Id"
#define OPEN_HEADER "Mvec-Open"
#define FENCE_HEADER "Mvec-Fence"

/* What the latest event says. */
struct tail {
    struct fleet_connection *conn;
    const char *stream;
    natsMsg *message; /* NULL if there is none */
    json_t *open;     /* unended starts */
    uint64_t fence;   /* starts of an epoch below this may have been ended by someone else */
};

struct event_id {
    char text[2 * sizeof(struct subject) + 64];
};

static const char *text_of(const json_t *event, const char *key) {
    const char *text = json_string_value(json_object_get(event, key));
    return text ? text : "";
}

static uint64_t number_of(const json_t *event, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(event, key));
}

static const char *header_of(natsMsg *message, const char *name) {
    const char *text = NULL;
    return message && natsMsgHeader_Get(message, name, &text) == NATS_OK ? text : "";
}

static struct event_id identify(const struct tail *self, const char *kind, const json_t *start) {
    struct event_id id;
    snprintf(id.text, sizeof id.text, "%s%s.%" PRIu64 ".%" PRIu64, subject_key(kind, self->stream).text,
             subject_key("", text_of(start, "zone")).text, number_of(start, "epoch"),
             number_of(start, "frame"));
    return id;
}

static int read_tail(struct tail *self, struct fleet_connection *conn, const char *stream,
                     struct error *error) {
    *self = (struct tail){.conn = conn, .stream = stream};
    jsErrCode code = 0;
    const natsStatus status =
        js_GetLastMsg(&self->message, conn->jetstream, store_stream(conn, STORE_EVENTS).text,
                      subject_of(conn->settings, "events", stream).text, NULL, &code);
    self->fence = strtoull(header_of(self->message, FENCE_HEADER), NULL, 10);
    self->open = json_loads(header_of(self->message, OPEN_HEADER), 0, NULL);
    if (!json_is_array(self->open)) {
        json_decref(self->open);
        self->open = json_array();
    }
    return code == JSNoMessageFoundErr ? 0
                                       : fleet_connection_result(conn, status, code, "store an event", error);
}

static void free_tail(struct tail *self) {
    json_decref(self->open);
    natsMsg_Destroy(self->message);
}

static int write_on_top(const struct tail *self, const json_t *event, const char *id, struct error *error) {
    char *text = json_dumps(event, JSON_COMPACT | WIRE_PRECISION);
    char *open = json_dumps(self->open, JSON_COMPACT | JSON_ENSURE_ASCII | WIRE_PRECISION);
    char fence[24];
    snprintf(fence, sizeof fence, "%" PRIu64, self->fence);
    natsMsg *message = NULL;
    if (!text || !open ||
        natsMsg_Create(&message, subject_of(self->conn->settings, "events", self->stream).text, NULL, text,
                       (int)strlen(text)) ||
        natsMsgHeader_Set(message, ID_HEADER, id) || natsMsgHeader_Set(message, OPEN_HEADER, open) ||
        natsMsgHeader_Set(message, FENCE_HEADER, fence)) {
        natsMsg_Destroy(message);
        message = NULL;
    }
    free(text);
    free(open);
    int status = store_append(self->conn, message, self->message ? natsMsg_GetSequence(self->message) : 0,
                              "store an event", error);
    if (status == -EINVAL || status == -EMSGSIZE)
        return -EBADMSG;
    return status == -EACCES ? -EPERM : status == -ESTALE ? -EAGAIN : status;
}

/* Returns whether it was there. */
static bool take_from_open(struct tail *self, const json_t *start) {
    for (size_t i = 0; i < json_array_size(self->open); i++)
        if (!strcmp(identify(self, "", json_array_get(self->open, i)).text, identify(self, "", start).text))
            return json_array_remove(self->open, i) == 0;
    return false;
}

int event_log_append(struct fleet_connection *conn, const char *stream, json_t *event, const json_t *start,
                     struct error *error) {
    struct tail tail;
    int status = read_tail(&tail, conn, stream, error);
    const char *kind = text_of(event, "event");
    const struct event_id id = identify(&tail, kind, start);
    const bool was_open = take_from_open(&tail, start);
    const bool is_there = !strcmp(header_of(tail.message, ID_HEADER), id.text) ||
                          (event == start ? was_open : !was_open && number_of(start, "epoch") < tail.fence);
    if (!strcmp(kind, "motion_start"))
        json_array_append(tail.open, event);
    if (status == 0 && !is_there)
        status = write_on_top(&tail, event, id.text, error);
    free_tail(&tail);
    return status;
}

/* Returns 1 if there was one. */
static int end_one_before(struct tail *self, uint64_t epoch, struct error *error) {
    for (size_t i = 0; i < json_array_size(self->open); i++) {
        json_t *start = json_array_get(self->open, i);
        if (!json_is_object(start) || number_of(start, "epoch") >= epoch)
            continue;
        const struct event_id id = identify(self, "motion_end", start);
        json_t *end = json_incref(start);
        json_array_remove(self->open, i);
        wire_event_interrupt(end, clock_unix());
        if (self->fence <= number_of(end, "epoch"))
            self->fence = number_of(end, "epoch") + 1;
        int status = write_on_top(self, end, id.text, error);
        json_decref(end);
        return status < 0 ? status : 1;
    }
    return 0;
}

int event_log_end_before(struct fleet_connection *conn, const char *stream, uint64_t epoch,
                         struct error *error) {
    /* JetStream passes over an id that it has just seen, and the start would then stay listed. */
    int status = 1;
    for (int left = 4 * MAX_ZONES; status > 0 && left; left--) {
        struct tail tail;
        status = read_tail(&tail, conn, stream, error);
        if (status == 0)
            status = end_one_before(&tail, epoch, error);
        free_tail(&tail);
    }
    return status < 0 ? status : 0;
}
