#include "fleet/records/consumer.h"

enum {
    /* A consumer may be put on a server that is dead, and then there is no answer. */
    CONSUMER_MS = 1000,
    /* The server removes a consumer this long after we have gone. */
    ABANDONED_SECONDS = 10,
    /* A new leader can be behind for a moment. A stream that stays so has been restored from a backup. */
    TIMES_AHEAD = 3,
    MESSAGES_PER_POLL = 1000,
};

static void unsubscribe(struct consumer *self) {
    fleet_connection_unsubscribe(self->conn, self->subscription);
    self->subscription = NULL;
    self->delivered = 0;
}

static int open_consumer(struct consumer *self, struct error *error) {
    const struct inbox_name inbox = fleet_connection_inbox(self->conn);
    jsConsumerConfig config;
    jsConsumerConfig_Init(&config);
    config.DeliverPolicy = js_DeliverByStartSequence;
    config.OptStartSeq = self->seen + 1;
    config.AckPolicy = js_AckNone;
    config.DeliverSubject = inbox.text;
    config.InactiveThreshold = ABANDONED_SECONDS * INT64_C(1000000000);
    config.Replicas = 1;
    config.MemoryStorage = true;
    self->last_at_opening = self->extent.last;
    jsErrCode code = 0;
    natsStatus status = natsConnection_SubscribeSync(&self->subscription, self->conn->nats, inbox.text);
    if (!status)
        status = js_AddConsumer(NULL, self->conn->jetstream, store_stream(self->conn, self->store).text,
                                &config, &(jsOptions){.Wait = CONSUMER_MS}, &code);
    if (status)
        unsubscribe(self);
    return fleet_connection_result(self->conn, status, code, "follow the fleet", error);
}

/* When any subject is purged, NATS 2.9 moves every consumer to the end of the stream. So a gap is believed
 * only before a message that is older than the consumer. */
static bool may_have_skipped(const struct consumer *self, uint64_t sequence) {
    return sequence > self->seen + 1 && sequence > self->last_at_opening;
}

/* Returns false if none has come, or the consumer is of no more use. */
static bool take_next(struct consumer *self, int timeout_ms) {
    natsMsg *message = NULL;
    jsMsgMetaData *facts = NULL;
    const natsStatus status = natsSubscription_NextMsg(&message, self->subscription, timeout_ms);
    const bool taken =
        !status && !natsMsg_GetMetaData(&facts, message) && facts->Sequence.Consumer == ++self->delivered &&
        !may_have_skipped(self, facts->Sequence.Stream) &&
        (facts->Sequence.Stream <= self->seen ||
         self->take(self, message, facts->Sequence.Stream, (double)facts->Timestamp / 1e9) == 0);
    if (taken && facts->Sequence.Stream > self->seen) {
        self->seen = facts->Sequence.Stream;
        self->time = (double)facts->Timestamp / 1e9;
    }
    if (!taken && status != NATS_TIMEOUT)
        unsubscribe(self);
    jsMsgMetaData_Destroy(facts);
    natsMsg_Destroy(message);
    return taken;
}

int consumer_poll(struct consumer *consumer, int timeout_ms) {
    int count = 0;
    if (!consumer->subscription)
        nats_Sleep(timeout_ms);
    while (consumer->subscription && count < MESSAGES_PER_POLL && take_next(consumer, count ? 0 : timeout_ms))
        count++;
    return count;
}

static int measure(const struct consumer *self, struct extent *extent, struct error *error) {
    jsStreamInfo *info = NULL;
    jsErrCode code = 0;
    natsStatus status = js_GetStreamInfo(&info, self->conn->jetstream,
                                         store_stream(self->conn, self->store).text, NULL, &code);
    if (info)
        fleet_connection_note_answer(self->conn);
    /* Without a leader, any replica answers, however far behind it is. */
    if (info && info->Cluster && !(info->Cluster->Leader && *info->Cluster->Leader))
        status = NATS_TIMEOUT;
    *extent =
        info ? (struct extent){info->State.LastSeq, info->State.Msgs, info->Created, info->State.LastTime}
             : (struct extent){0};
    jsStreamInfo_Destroy(info);
    return fleet_connection_result(self->conn, status, code, "follow the fleet", error);
}

/* Whether it has expired or been purged, so that it would never come. */
static bool is_gone(const struct consumer *self, uint64_t sequence) {
    natsMsg *message = NULL;
    jsErrCode code = 0;
    js_GetMsg(&message, self->conn->jetstream, store_stream(self->conn, self->store).text, sequence, NULL,
              &code);
    natsMsg_Destroy(message);
    return code == JSNoMessageFoundErr;
}

static int read_up_to(struct consumer *self, struct extent extent, struct error *error) {
    const bool is_new = !self->subscription;
    int status = is_new ? open_consumer(self, error) : 0;
    while (status == 0 && self->seen < extent.last && take_next(self, CONSUMER_MS))
        continue;
    if (status < 0 || self->seen >= extent.last)
        return status;
    struct extent now;
    if (is_new && self->subscription && is_gone(self, extent.last) && measure(self, &now, error) == 0 &&
        now.last == extent.last) {
        self->seen = extent.last;
        return 0;
    }
    unsubscribe(self);
    return FAIL(error, EAGAIN, "cannot follow the fleet: NATS is slow, or has lost a server");
}

int consumer_catch_up(struct consumer *consumer, struct error *error) {
    struct extent extent;
    int status = measure(consumer, &extent, error);
    if (status < 0)
        return status;
    if (consumer->seen && extent.created != consumer->extent.created)
        return FAIL(error, ESTALE, "NATS has lost the fleet's records");
    consumer->extent = extent;
    consumer->times_ahead = extent.last < consumer->seen ? consumer->times_ahead + 1 : 0;
    if (consumer->times_ahead)
        return FAIL(error, consumer->times_ahead < TIMES_AHEAD ? EAGAIN : ESTALE,
                    "NATS has lost some of the fleet's records");
    if (!extent.count)
        consumer->seen = extent.last;
    const bool had_consumer = consumer->subscription;
    status = read_up_to(consumer, extent, error);
    if (status < 0 && had_consumer)
        status = read_up_to(consumer, extent, error);
    return status;
}

int consumer_skip(struct consumer *consumer, struct error *error) {
    int status = measure(consumer, &consumer->extent, error);
    consumer->seen = status == 0 ? consumer->extent.last : 0;
    consumer->time = (double)consumer->extent.last_time / 1e9;
    return status;
}

void consumer_rewind(struct consumer *consumer) {
    unsubscribe(consumer);
    consumer->seen = 0;
    consumer->times_ahead = 0;
}
