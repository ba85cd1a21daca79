#include "fleet/records/store.h"

#include <string.h>

#define SECOND INT64_C(1000000000)
#define DAY (24 * 3600 * SECOND)

enum {
    DEFAULT_REPLICAS = 3,
    DEFAULT_EVENT_DAYS = 7,
    /* How long a dead daemon stays in the status. */
    DAEMON_RECORD_SECONDS = 600,
};

static const char *const store_names[] = {[STORE_CAMERAS] = "cameras",
                                          [STORE_SECRETS] = "secrets",
                                          [STORE_DAEMONS] = "daemons",
                                          [STORE_EVENTS] = "events"};

static struct subject name_with(struct fleet_connection *conn, const char *prefix, enum store store) {
    struct subject name;
    snprintf(name.text, sizeof name.text, "%s%.*s-%s", prefix, FLEET_MAX_NAME_BYTES,
             conn->settings->text[FLEET_NAME], store_names[store]);
    return name;
}

struct subject store_stream(struct fleet_connection *conn, enum store store) {
    return name_with(conn, store == STORE_EVENTS ? "" : "KV_", store);
}

static struct subject subject_in(struct fleet_connection *conn, enum store bucket, const char *key) {
    struct subject subject = name_with(conn, "$KV.", bucket);
    const size_t length = strlen(subject.text);
    snprintf(subject.text + length, sizeof subject.text - length, ".%s", key);
    return subject;
}

/* The library's own calls for buckets hide JetStream's error codes, and with them the difference between a
 * refusal and an outage. These are the streams that they would make, except that leases may be deleted. */
static natsStatus create(struct fleet_connection *conn, enum store store, int replicas, jsErrCode *code) {
    const struct subject name = store_stream(conn, store);
    const struct subject subjects =
        store == STORE_EVENTS ? subject_of(conn->settings, "events.*", NULL) : subject_in(conn, store, ">");
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = name.text;
    config.Subjects = (const char *[]){subjects.text};
    config.SubjectsLen = 1;
    config.Replicas = replicas;
    if (store == STORE_EVENTS) {
        config.MaxAge = DEFAULT_EVENT_DAYS * DAY;
    } else {
        config.MaxAge = store == STORE_DAEMONS ? DAEMON_RECORD_SECONDS * SECOND : 0;
        config.MaxMsgsPerSubject = 1;
        config.Discard = js_DiscardNew;
        config.AllowRollup = true;
        config.DenyDelete = store != STORE_CAMERAS;
    }
    return js_AddStream(NULL, conn->jetstream, &config, NULL, code);
}

int store_ensure(struct fleet_connection *conn, enum store store, struct error *error) {
    const struct fleet_settings *settings = conn->settings;
    const struct subject name = store_stream(conn, store);
    jsStreamInfo *info = NULL;
    jsErrCode code = 0;
    natsStatus status = js_GetStreamInfo(&info, conn->jetstream, name.text, NULL, &code);
    if (code == JSStreamNotFoundErr) {
        status = create(conn, store, settings->replicas ? settings->replicas : DEFAULT_REPLICAS, &code);
        if (code == JSStreamReplicasNotSupportedErr && !settings->replicas)
            status = create(conn, store, 1, &code);
        if (!status || code == JSStreamNameExistErr)
            status = js_GetStreamInfo(&info, conn->jetstream, name.text, NULL, &code);
    }
    jsStreamInfo_Destroy(info);
    if (code == JSClusterNoPeersErr || code == JSInsufficientResourcesErr)
        return FAIL(error, EAGAIN, "cannot make %s: too few servers are up or have room for %d replicas",
                    name.text, settings->replicas ? settings->replicas : DEFAULT_REPLICAS);
    /* The server that is asked may not have heard of the new stream yet. */
    return fleet_connection_result(conn, status, code == JSStreamNotFoundErr ? JSClusterNotAvailErr : code,
                                   "set the fleet up", error);
}

int store_apply_event_days(struct fleet_connection *conn, struct error *error) {
    const int64_t age = conn->settings->event_days * DAY;
    if (!age)
        return 0;
    jsStreamInfo *info = NULL;
    jsErrCode code = 0;
    natsStatus status =
        js_GetStreamInfo(&info, conn->jetstream, store_stream(conn, STORE_EVENTS).text, NULL, &code);
    if (info && info->Config->MaxAge != age) {
        info->Config->MaxAge = age;
        status = js_UpdateStream(NULL, conn->jetstream, info->Config, NULL, &code);
    }
    jsStreamInfo_Destroy(info);
    return fleet_connection_result(conn, status, code, "apply event_days", error);
}

json_t *store_value_of(natsMsg *message) {
    const char *operation = NULL;
    if (natsMsgHeader_Get(message, "KV-Operation", &operation) == NATS_OK)
        return NULL;
    json_t *value = json_loadb(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message), 0, NULL);
    return value ? value : json_null();
}

int store_read(struct fleet_connection *conn, enum store bucket, const char *key, struct stored_value *stored,
               struct error *error) {
    *stored = (struct stored_value){0};
    natsMsg *message = NULL;
    jsErrCode code = 0;
    const natsStatus status = js_GetLastMsg(&message, conn->jetstream, store_stream(conn, bucket).text,
                                            subject_in(conn, bucket, key).text, NULL, &code);
    if (message)
        *stored = (struct stored_value){natsMsg_GetSequence(message), store_value_of(message)};
    natsMsg_Destroy(message);
    return code == JSNoMessageFoundErr ? 0
                                       : fleet_connection_result(conn, status, code, "read a record", error);
}

/* Returns 1 if JetStream passed over the message, as it had just stored one with its id. */
static int publish(struct fleet_connection *conn, natsMsg *message, uint64_t expected, const char *id,
                   const char *what, struct error *error) {
    if (!message)
        return FAIL_NO_MEMORY(error);
    jsPubOptions options = {.MsgId = id,
                            .ExpectLastSubjectSeq = expected == ANY_REVISION ? 0 : expected,
                            .ExpectNoMessage = !expected};
    jsPubAck *receipt = NULL;
    jsErrCode code = 0;
    const natsStatus status = js_PublishMsg(&receipt, conn->jetstream, message, &options, &code);
    int result = fleet_connection_result(conn, status, code, what, error);
    /* NATS 2.10 gives no sequence for an original that is on its way, or was turned down. */
    if (receipt && receipt->Duplicate)
        result = receipt->Sequence ? 1 : -ESTALE;
    jsPubAck_Destroy(receipt);
    natsMsg_Destroy(message);
    return result == -ESTALE ? FAIL(error, ESTALE, "cannot %s: someone else was quicker", what) : result;
}

int store_append(struct fleet_connection *conn, natsMsg *message, uint64_t expected, const char *what,
                 struct error *error) {
    int status = publish(conn, message, expected, NULL, what, error);
    return status < 0 ? status : 0;
}

/* A cluster of NATS 2.9 compares a revision before the write is queued, so several writers can pass. It
 * compares ids as it stores, so the revision is the id as well. */
static int replace(struct fleet_connection *conn, natsMsg *message, uint64_t expected, const char *what,
                   struct error *error) {
    char id[32];
    snprintf(id, sizeof id, "after.%" PRIu64, expected);
    int status =
        publish(conn, message, expected, expected && expected != ANY_REVISION ? id : NULL, what, error);
    return status > 0 ? FAIL(error, ESTALE, "cannot %s: someone else was quicker", what) : status;
}

int store_write(struct fleet_connection *conn, enum store bucket, const char *key, json_t *value,
                uint64_t expected, struct error *error) {
    char *text = json_object_set_new(value, "version", json_integer(STORE_FORMAT_VERSION)) == 0
                     ? json_dumps(value, JSON_COMPACT)
                     : NULL;
    natsMsg *message = NULL;
    if (text)
        natsMsg_Create(&message, subject_in(conn, bucket, key).text, NULL, text, (int)strlen(text));
    free(text);
    json_decref(value);
    return replace(conn, message, expected, "write a record", error);
}

int store_delete(struct fleet_connection *conn, enum store bucket, const char *key, uint64_t expected,
                 struct error *error) {
    natsMsg *message = NULL;
    if (natsMsg_Create(&message, subject_in(conn, bucket, key).text, NULL, NULL, 0) ||
        natsMsgHeader_Set(message, "KV-Operation", "DEL")) {
        natsMsg_Destroy(message);
        message = NULL;
    }
    return replace(conn, message, expected, "delete a record", error);
}

int store_choose_erasure(struct fleet_connection *conn, enum store bucket, enum erasure *erasure,
                         struct error *error) {
    jsStreamInfo *info = NULL;
    jsErrCode code = 0;
    const natsStatus status =
        js_GetStreamInfo(&info, conn->jetstream, store_stream(conn, bucket).text, NULL, &code);
    *erasure = ERASE_BY_MARKER;
    if (info && !info->Config->DenyDelete)
        *erasure = ERASE_BY_SEQUENCE;
    else if (info && info->Config->Replicas <= 1)
        *erasure = ERASE_BY_PURGE;
    jsStreamInfo_Destroy(info);
    return fleet_connection_result(conn, status, code, "erase a record", error);
}

int store_erase(struct fleet_connection *conn, enum store bucket, const char *key, uint64_t revision,
                enum erasure erasure, struct error *error) {
    if (erasure == ERASE_BY_MARKER || (erasure == ERASE_BY_SEQUENCE && revision == ANY_REVISION))
        return store_delete(conn, bucket, key, revision, error);
    const struct subject stream = store_stream(conn, bucket);
    const struct subject subject = subject_in(conn, bucket, key);
    jsOptions up_to_revision = {
        .Stream.Purge = {.Subject = subject.text, .Sequence = revision == ANY_REVISION ? 0 : revision + 1}};
    jsErrCode code = 0;
    const natsStatus status = erasure == ERASE_BY_PURGE
                                  ? js_PurgeStream(conn->jetstream, stream.text, &up_to_revision, &code)
                                  : js_DeleteMsg(conn->jetstream, stream.text, revision, NULL, &code);
    int result = fleet_connection_result(conn, status, code, "erase a record", error);
    const bool was_gone = code == JSSequenceNotFoundErr ||
                          (code == JSStreamMsgDeleteFailed && strstr(error->text, "no message found"));
    return was_gone ? 0 : result;
}

int store_check_version(const json_t *value, struct error *error) {
    const json_int_t version = json_integer_value(json_object_get(value, "version"));
    if (version > STORE_FORMAT_VERSION)
        return FAIL(error, EINVAL, "a later release wrote its record, in version %lld of the format",
                    version);
    return version < 1 ? FAIL(error, EINVAL, "its record is not a JSON object with a version") : 0;
}
