#include "fleet/records/event_log.h"

#include "base/clock.h"
#include "fleet/records/store.h"
#include "options/zones.h"
#include "wire/json_members.h"
#include "wire/number_json.h"
#include "wire/open_events.h"

#include <libavutil/avstring.h>

#define ID_HEADER "Nats-Msg-Id"
#define OPEN_HEADER "Mvec-Open"
#define FENCE_HEADER "Mvec-Fence"

/* What the latest event says. */
struct tail {
    struct fleet_connection *conn;
    const char *stream;
    natsMsg *message; /* NULL if there is none */
    struct open_events open;
    uint64_t fence; /* starts of an epoch below this may have been ended by someone else */
};

struct event_id {
    char text[2 * sizeof(struct subject) + 64];
};

static const char *header_of(natsMsg *message, const char *name) {
    const char *text = NULL;
    return message && natsMsgHeader_Get(message, name, &text) == NATS_OK ? text : "";
}

static struct event_id identify(const struct tail *self, const char *kind, const json_t *start) {
    struct event_id id;
    const char *line = member_text(start, "line");
    snprintf(id.text, sizeof id.text, "%s%s.%" PRIu64 ".%" PRIu64, subject_key(kind, self->stream).text,
             subject_key("", line ? line : member_text_or_empty(start, "zone")).text,
             member_number(start, "epoch"), member_number(start, "frame"));
    if (line) /* several objects may cross it in one frame */
        av_strlcatf(id.text, sizeof id.text, ".%" PRIu64, member_number(start, "object"));
    return id;
}

static int read_tail(struct tail *self, struct fleet_connection *conn, const char *stream,
                     struct error *error) {
    *self = (struct tail){.conn = conn, .stream = stream, .open.allows_overlap = true};
    jsErrCode code = 0;
    const natsStatus status =
        js_GetLastMsg(&self->message, conn->jetstream, store_stream(conn, STORE_EVENTS).text,
                      subject_of(conn->settings, "events", stream).text, NULL, &code);
    self->fence = strtoull(header_of(self->message, FENCE_HEADER), NULL, 10);
    json_t *list = json_loads(header_of(self->message, OPEN_HEADER), 0, NULL);
    for (size_t i = 0; i < json_array_size(list); i++)
        open_events_update(&self->open, json_array_get(list, i));
    json_decref(list);
    return code == JSNoMessageFoundErr ? 0
                                       : fleet_connection_result(conn, status, code, "store an event", error);
}

static void free_tail(struct tail *self) {
    open_events_clear(&self->open);
    natsMsg_Destroy(self->message);
}

static int write_on_top(const struct tail *self, const json_t *event, const char *id, struct error *error) {
    char *text = json_dumps(event, JSON_COMPACT | WIRE_PRECISION);
    json_t *list = json_array();
    for (void *at = json_object_iter(self->open.starts); at;
         at = json_object_iter_next(self->open.starts, at))
        json_array_append(list, json_object_iter_value(at));
    char *open = json_dumps(list, JSON_COMPACT | JSON_ENSURE_ASCII | WIRE_PRECISION);
    json_decref(list);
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

int event_log_append(struct fleet_connection *conn, const char *stream, json_t *event, const json_t *start,
                     struct error *error) {
    struct tail tail;
    int status = read_tail(&tail, conn, stream, error);
    const struct event_id id = identify(&tail, member_text_or_empty(event, "event"), start);
    const bool was_open = open_events_remove(&tail.open, start);
    const bool is_there =
        !strcmp(header_of(tail.message, ID_HEADER), id.text) ||
        (event == start ? was_open : !was_open && member_number(start, "epoch") < tail.fence);
    if (status == 0 && event_is_start(event) && open_events_update(&tail.open, event) < 0)
        status = FAIL_NO_MEMORY(error);
    if (status == 0 && !is_there)
        status = write_on_top(&tail, event, id.text, error);
    free_tail(&tail);
    return status;
}

/* Returns 1 if there was one. */
static int end_one_before(struct tail *self, uint64_t epoch, struct error *error) {
    for (void *at = json_object_iter(self->open.starts); at;
         at = json_object_iter_next(self->open.starts, at)) {
        json_t *start = json_object_iter_value(at);
        if (member_number(start, "epoch") >= epoch)
            continue;
        const struct event_id id = identify(self, "motion_end", start);
        json_t *end = open_events_interrupt_start(&self->open, start, clock_unix());
        if (self->fence <= member_number(end, "epoch"))
            self->fence = member_number(end, "epoch") + 1;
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
