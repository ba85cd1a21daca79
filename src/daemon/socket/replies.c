#include "daemon/socket/replies.h"

#include "base/text.h"
#include "daemon/bounds.h"
#include "wire/number_json.h"

#include <stdlib.h>
#include <string.h>

struct reply_to reply_to(const json_t *request) {
    const json_t *tag = json_object_get(request, "tag");
    return (struct reply_to){json_integer_value(json_object_get(request, "id")), json_integer_value(tag),
                             json_is_integer(tag)};
}

json_t *reply_begin(struct reply_to to) {
    return json_pack("{sI so*}", "id", to.id, "tag", to.tagged ? json_integer(to.tag) : NULL);
}

static json_t *envelope(struct reply_to to, const char *key, json_t *value) {
    json_t *reply = reply_begin(to);
    if (json_object_set_new(reply, key, value) == 0)
        return reply;
    json_decref(reply);
    return NULL;
}

struct packet *reply_with_result(struct reply_to to, json_t *result) {
    return packet_from_json(envelope(to, "result", result));
}

/* The text takes the place of a null, which ends the envelope. */
struct packet *reply_with_text(struct reply_to to, const char *result) {
    json_t *empty = envelope(to, "result", json_null());
    char *head = json_dumps(empty, JSON_COMPACT);
    char *text = NULL;
    if (!head || !result ||
        asprintf(&text, "%.*s%s}", (int)(strlen(head) - strlen("null}")), head, result) < 0)
        text = NULL;
    struct packet *packet = packet_from_text(text);
    free(text);
    free(head);
    json_decref(empty);
    return packet;
}

struct packet *reply_with_error(struct reply_to to, const char *code, const struct error *error) {
    struct error message;
    text_printable(message.text, sizeof message.text, error->text);
    return packet_from_json(
        envelope(to, "error", json_pack("{ss ss}", "code", code, "message", message.text)));
}

static struct packet *reply_with_fields(const struct reply *reply) {
    struct field fields[MAX_REFERENCES * MAX_JOB_FIELDS];
    int count = 0;
    for (int job = 0; job < reply->task->job_count; job++)
        for (int i = 0; i < search_field_count(&reply->task->jobs[job].job.options); i++)
            task_describe(reply->task, job, i, reply->width, reply->height, &fields[count++]);
    return packet_from_parcel(envelope(reply->to, "result", json_pack("{si}", "fields", count)), fields,
                              count);
}

/* The noise is a standard deviation, in levels of 8 bits. */
static json_t *describe_findings(const struct filter_findings *findings) {
    return json_pack("{so si}", "noise", wire_rounded(sqrt((double)findings->temporal[0]) / 4, 100),
                     "references", __builtin_popcount(findings->related));
}

static struct packet *reply_with_outcome(const struct reply *reply) {
    struct task *task = reply->task;
    if (task->status < 0)
        return reply_with_error(reply->to, task->status == -ENODATA ? "empty_slot" : "no_resources",
                                &task->error);
    if (task->kind == TASK_SEARCH && !task->has_output)
        return reply_with_fields(reply);
    if (task->kind == TASK_FILTER)
        return reply_with_result(reply->to, describe_findings(&task->filter.findings));
    struct packet *packet = reply_with_result(
        reply->to, task->kind == TASK_OPEN ? json_pack("{si}", "context", reply->context) : json_object());
    if (packet) {
        packet->descriptor = task->descriptor;
        task->descriptor = -1;
    }
    return packet;
}

static struct packet *next_packet(struct lane *lane) {
    struct replies *self = (struct replies *)lane;
    struct reply *reply = STAILQ_FIRST(&self->waiting);
    if (!reply || (reply->task && !reply->task->done))
        return NULL;
    if (reply->task && (reply->task->kind == TASK_OPEN || reply->task->kind == TASK_CLOSE))
        self->settle(self);
    struct packet *packet = reply->task ? reply_with_outcome(reply) : packet_share(reply->packet);
    if (!packet) {
        connection_close(self->connection); /* as a reply cannot be left out */
        return NULL;
    }
    STAILQ_REMOVE_HEAD(&self->waiting, link);
    connection_count_pending(self->connection, -1, -(ssize_t)reply->bytes);
    reply_free(reply);
    return packet;
}

void replies_init(struct replies *replies, struct connection *connection, void (*settle)(struct replies *)) {
    *replies = (struct replies){.lane.next = next_packet, .connection = connection, .settle = settle};
    STAILQ_INIT(&replies->waiting);
}

void replies_send(struct replies *replies, struct packet *packet) {
    if (STAILQ_EMPTY(&replies->waiting)) {
        connection_send(replies->connection, packet);
        return;
    }
    struct reply *reply = packet ? malloc(sizeof *reply) : NULL;
    if (reply) {
        *reply = (struct reply){.packet = packet, .bytes = packet->size};
        replies_defer(replies, reply);
    } else {
        packet_release(packet);
        connection_send(replies->connection, NULL);
    }
}

void replies_defer(struct replies *replies, struct reply *reply) {
    STAILQ_INSERT_TAIL(&replies->waiting, reply, link);
    if (reply->bytes && (!reply->task || reply->task->kind != TASK_CLOSE)) {
        reply->account = connection_holding(replies->connection)->account;
        account_charge(reply->account, (int64_t)reply->bytes);
    }
    connection_count_pending(replies->connection, 1, (ssize_t)reply->bytes);
}

void replies_check(struct replies *replies) {
    connection_wake_lane(replies->connection, &replies->lane);
}

void reply_free(struct reply *reply) {
    if (reply->account)
        account_charge(reply->account, -(int64_t)reply->bytes);
    packet_release(reply->packet);
    task_destroy(reply->task);
    free(reply->storage);
    free(reply);
}

void replies_free(struct replies *replies) {
    for (struct reply *reply = STAILQ_FIRST(&replies->waiting), *next = NULL; reply; reply = next) {
        next = STAILQ_NEXT(reply, link);
        reply_free(reply);
    }
}
