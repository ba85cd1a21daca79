#include "fleet/client/fleet_status.h"

#include "fleet/client/client.h"
#include "fleet/nats/chunks.h"
#include "fleet/records/cameras.h"
#include "video/url.h"
#include "video/url_display.h"
#include "wire/json_members.h"

/* The item of a name_map by daemon's id. */
struct daemon {
    const struct record *heartbeat;
    struct reassembly reassembly;
    json_t *report;  /* its own status, or NULL if it did not answer */
    json_t *running; /* the fleet's streams in that, by name */
    int leases;
};

static void release_daemon(void *item) {
    struct daemon *daemon = item;
    reassembly_clear(&daemon->reassembly);
    json_decref(daemon->report);
    json_decref(daemon->running);
}

void fleet_status_open(struct fleet_status *reader, struct fleet_connection *conn) {
    reader->conn = conn;
    reader->ongoing = json_object();
    bucket_cache_open(&reader->cameras, conn, STORE_CAMERAS);
    bucket_cache_open(&reader->daemons, conn, STORE_DAEMONS);
}

void fleet_status_close(struct fleet_status *reader) {
    bucket_cache_close(&reader->cameras);
    bucket_cache_close(&reader->daemons);
    json_decref(reader->ongoing);
}

static int read_records(void *reader, struct error *error) {
    struct fleet_status *self = reader;
    int status = bucket_cache_sync(&self->cameras, error);
    if (status < 0)
        return status;
    status = bucket_cache_sync(&self->daemons, error);
    return status == -ENOENT ? 0 : status; /* no daemon has ever run */
}

/* Each daemon answers to the inbox and its place in `daemons`. The server answers for one that is gone. */
static void collect_reports(natsSubscription *inbox, const struct name_map *daemons) {
    for (size_t answered = 0; answered < daemons->count;) {
        natsMsg *chunk = NULL;
        const natsStatus status = natsSubscription_NextMsg(&chunk, inbox, FLEET_TIMEOUT_MS);
        if (status && status != NATS_NO_RESPONDERS)
            break;
        const size_t place =
            chunk ? strtoul(strrchr(natsMsg_GetSubject(chunk), '.') + 1, NULL, 10) : SIZE_MAX;
        struct daemon *daemon = place < daemons->count ? daemons->entries[place].item : NULL;
        if (daemon && !daemon->report && reassembly_add(&daemon->reassembly, chunk)) {
            daemon->report =
                json_loadb((const char *)daemon->reassembly.bytes, daemon->reassembly.size, 0, NULL);
            reassembly_clear(&daemon->reassembly);
            answered++;
        }
        answered += !chunk;
        natsMsg_Destroy(chunk);
    }
}

static int ask_daemons(struct fleet_connection *conn, const struct name_map *daemons, struct error *error) {
    const struct inbox_name inbox = fleet_connection_inbox(conn);
    natsSubscription *subscription = NULL;
    char reply[sizeof inbox.text + 24];
    snprintf(reply, sizeof reply, "%s.*", inbox.text);
    natsStatus sent = natsConnection_SubscribeSync(&subscription, conn->nats, reply);
    if (!sent)
        sent = natsSubscription_SetPendingLimits(subscription, -1, -1);
    for (size_t i = 0; !sent && i < daemons->count; i++) {
        snprintf(reply, sizeof reply, "%s.%zu", inbox.text, i);
        sent = natsConnection_PublishRequest(
            conn->nats, subject_of(conn->settings, "status", daemons->entries[i].name).text, reply, NULL, 0);
    }
    int status = sent ? fleet_connection_result(conn, sent, 0, "ask the daemons", error)
                      : fleet_connection_flush(conn, "ask the daemons", error);
    if (status == 0)
        collect_reports(subscription, daemons);
    fleet_connection_unsubscribe(conn, subscription);
    return status;
}

/* The daemon's own streams go to `streams`, and the fleet's to its `running`. */
static void sort_out_streams(struct daemon *daemon, json_t *streams) {
    daemon->running = json_object();
    size_t i = 0;
    json_t *stream = NULL;
    json_array_foreach(json_object_get(daemon->report, "streams"), i, stream) {
        if (!member_text(stream, "name") || !member_text(stream, "origin"))
            continue;
        json_object_set_new(stream, "daemon", json_string(daemon->heartbeat->name));
        if (member_is(stream, "origin", "fleet"))
            json_object_set(daemon->running, member_text(stream, "name"), stream);
        else
            json_array_append(streams, stream);
    }
}

static json_t *describe_daemon(const char *id, const struct daemon *daemon) {
    const json_t *report = daemon->report;
    return json_pack("{ss ss si si ss ss? ss? ss?}", "name", daemon->heartbeat->name, "id", id, "capacity",
                     daemon->heartbeat->capacity, "cameras", daemon->leases, "state",
                     report ? "running" : "unreachable", "version", member_text(report, "version"), "backend",
                     member_text(report, "backend"), "device", member_text(report, "device"));
}

static json_t *describe_camera(const struct record *camera, uint64_t epoch, const struct daemon *daemon,
                               bool is_full) {
    const json_t *report = daemon ? daemon->report : NULL;
    json_t *running = daemon ? json_object_get(daemon->running, camera->name) : NULL;
    if (running && member_number(running, "epoch") == epoch)
        return json_incref(running);
    const char *obstacle = member_text(json_object_get(report, "obstacles"), camera->name);
    struct error cause = {""};
    if (obstacle)
        text_printable(cause.text, sizeof cause.text, obstacle);
    else if (daemon && !report)
        error_format(&cause, "its daemon, %s, does not answer", daemon->heartbeat->name);
    else if (!daemon && is_full)
        error_format(&cause, "no daemon has room for it");
    const char *state = obstacle ? "failed" : report ? "connecting" : "unassigned";
    char url[URL_MAX_BYTES];
    url_display(url, sizeof url, member_text_or_empty(camera->camera, "url"));
    return json_pack("{ss ss ss ss ss? sI si si ss?}", "name", camera->name, "url", url, "origin", "fleet",
                     "state", state, "error", *cause.text ? cause.text : NULL, "epoch", (json_int_t)epoch,
                     "frames", 0, "dropped", 0, "daemon", report ? daemon->heartbeat->name : NULL);
}

static int compare_names(const void *a, const void *b) {
    return strverscmp(member_text(*(json_t *const *)a, "name"), member_text(*(json_t *const *)b, "name"));
}

/* Consumes the list. */
static json_t *sorted_by_name(json_t *list) {
    const size_t count = json_array_size(list);
    json_t **items = calloc(count + 1, sizeof(json_t *));
    json_t *sorted = items ? json_array() : NULL;
    for (size_t i = 0; items && i < count; i++)
        items[i] = json_array_get(list, i);
    if (items)
        qsort(items, count, sizeof(json_t *), compare_names);
    for (size_t i = 0; items && i < count; i++)
        json_array_append(sorted, items[i]);
    free(items);
    json_decref(list);
    return sorted;
}

/* Of daemons' own streams. They share their subjects, where the later epoch hides the other. */
static void note_namesakes(const json_t *streams) {
    json_t *by_name = json_object();
    size_t i = 0;
    json_t *stream = NULL;
    json_array_foreach(streams, i, stream) {
        json_t *both[] = {json_object_get(by_name, member_text(stream, "name")), stream};
        for (int each = 0; both[0] && each < 2; each++)
            if (!member_text(both[each], "error"))
                json_object_set_new(both[each], "error",
                                    json_string("another daemon has a stream of this name, and the fleet's "
                                                "watchers get only the newer"));
        json_object_set(by_name, member_text(stream, "name"), stream);
    }
    json_decref(by_name);
}

static json_t *compile(const struct fleet_status *self, const struct name_map *daemons) {
    json_t *streams = json_array();
    const char *backend = NULL;
    bool has_room = false;
    json_object_clear(self->ongoing);
    for (size_t i = 0; i < daemons->count; i++) {
        struct daemon *daemon = daemons->entries[i].item;
        json_object_update(self->ongoing, json_object_get(daemon->report, "ongoing"));
        sort_out_streams(daemon, streams);
        has_room |= daemon->report && (size_t)daemon->heartbeat->capacity > json_object_size(daemon->running);
        const char *own = member_text(daemon->report, "backend");
        if (own)
            backend = !backend || !strcmp(backend, own) ? own : "mixed";
    }
    note_namesakes(streams);
    for (size_t i = 0; i < self->cameras.records.count; i++) {
        const struct record *camera = bucket_cache_at(&self->cameras, i);
        if (camera->kind != RECORD_CAMERA)
            continue;
        const struct lease lease = lease_get(&self->cameras, camera->name);
        struct daemon *owner = lease.daemon ? name_map_find(daemons, lease.daemon) : NULL;
        if (owner)
            owner->leases++;
        json_array_append_new(streams, describe_camera(camera, lease.epoch, owner, !has_room));
    }
    json_t *described = json_array();
    for (size_t i = 0; i < daemons->count; i++)
        json_array_append_new(described, describe_daemon(daemons->entries[i].name, daemons->entries[i].item));
    return json_pack("{ss ss? so so}", "fleet", self->conn->settings->text[FLEET_NAME], "backend", backend,
                     "daemons", sorted_by_name(described), "streams", sorted_by_name(streams));
}

int fleet_status_read(struct fleet_status *reader, json_t **status, struct error *error) {
    struct name_map daemons = {0};
    int result = fleet_client_retry(reader->conn, read_records, reader, error);
    for (size_t i = 0; result == 0 && i < reader->daemons.records.count; i++) {
        if (!bucket_cache_at(&reader->daemons, i)->kind)
            continue;
        struct daemon *daemon =
            name_map_ensure(&daemons, reader->daemons.records.entries[i].name, sizeof *daemon);
        if (daemon)
            daemon->heartbeat = bucket_cache_at(&reader->daemons, i);
        else
            result = FAIL_NO_MEMORY(error);
    }
    if (result == 0)
        result = ask_daemons(reader->conn, &daemons, error);
    if (result == 0 && !(*status = compile(reader, &daemons)))
        result = FAIL_NO_MEMORY(error);
    name_map_clear(&daemons, release_daemon);
    return result;
}
