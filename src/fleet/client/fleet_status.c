#include "fleet/client/fleet_status.h"

#include "base/clock.h"
#include "fleet/client/client.h"
#include "fleet/nats/chunks.h"
#include "fleet/records/cameras.h"
#include "video/url.h"
#include "video/url_display.h"

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

void survey_open(struct survey *survey, struct fleet_connection *conn) {
    survey->conn = conn;
    survey->ongoing = json_object();
    bucket_cache_open(&survey->cameras, conn, STORE_CAMERAS);
    bucket_cache_open(&survey->daemons, conn, STORE_DAEMONS);
}

void survey_close(struct survey *survey) {
    bucket_cache_close(&survey->cameras);
    bucket_cache_close(&survey->daemons);
    json_decref(survey->ongoing);
}

static int read_records(void *survey, struct error *error) {
    struct survey *self = survey;
    int status = bucket_cache_sync(&self->cameras, error);
    if (status < 0)
        return status;
    status = bucket_cache_sync(&self->daemons, error);
    return status == -ENOENT ? 0 : status; /* no daemon has ever run */
}

/* Each daemon answers to the inbox and its place in `daemons`. The server answers for one that is gone. */
static void collect_reports(natsSubscription *inbox, json_t *daemons) {
    const size_t count = json_array_size(daemons);
    struct reassembly *reassemblies = calloc(count + 1, sizeof *reassemblies);
    for (size_t answered = 0; reassemblies && answered < count;) {
        natsMsg *chunk = NULL;
        const natsStatus status = natsSubscription_NextMsg(&chunk, inbox, FLEET_TIMEOUT_MS);
        if (status && status != NATS_NO_RESPONDERS)
            break;
        const size_t place = chunk ? strtoul(strrchr(natsMsg_GetSubject(chunk), '.') + 1, NULL, 10) : count;
        if (place < count && reassembly_add(&reassemblies[place], chunk)) {
            json_object_set_new(
                json_array_get(daemons, place), "report",
                json_loadb((const char *)reassemblies[place].bytes, reassemblies[place].size, 0, NULL));
            reassembly_clear(&reassemblies[place]);
            answered++;
        }
        answered += !chunk;
        natsMsg_Destroy(chunk);
    }
    for (size_t i = 0; reassemblies && i < count; i++)
        reassembly_clear(&reassemblies[i]);
    free(reassemblies);
}

static int ask_daemons(struct fleet_connection *conn, json_t *daemons, struct error *error) {
    const struct inbox_name inbox = fleet_connection_inbox(conn);
    natsSubscription *subscription = NULL;
    char reply[sizeof inbox.text + 24];
    snprintf(reply, sizeof reply, "%s.*", inbox.text);
    natsStatus sent = natsConnection_SubscribeSync(&subscription, conn->nats, reply);
    if (!sent)
        sent = natsSubscription_SetPendingLimits(subscription, -1, -1);
    for (size_t i = 0; !sent && i < json_array_size(daemons); i++) {
        snprintf(reply, sizeof reply, "%s.%zu", inbox.text, i);
        sent = natsConnection_PublishRequest(
            conn->nats, subject_of(conn->settings, "status", text_of(json_array_get(daemons, i), "id")).text,
            reply, NULL, 0);
    }
    int status = sent ? fleet_connection_result(conn, sent, 0, "ask the daemons", error)
                      : fleet_connection_flush(conn, "ask the daemons", error);
    if (status == 0)
        collect_reports(subscription, daemons);
    fleet_connection_unsubscribe(conn, subscription);
    return status;
}

static json_t *printable(const char *text) {
    struct error shown;
    text_printable(shown.text, sizeof shown.text, text ? text : "");
    return json_string(shown.text);
}

static json_t *list_daemons(const struct bucket_cache *cache) {
    json_t *daemons = json_array();
    for (void *at = json_object_iter(cache->entries); at; at = json_object_iter_next(cache->entries, at)) {
        const json_t *record = bucket_cache_get(cache, json_object_iter_key(at)).value;
        if (record)
            json_array_append_new(
                daemons, json_pack("{so ss sI si}", "name", printable(text_of(record, "name")), "id",
                                   json_object_iter_key(at), "capacity",
                                   json_integer_value(json_object_get(record, "capacity")), "cameras", 0));
    }
    return daemons;
}

/* Moves its own streams to `streams`, and leaves the fleet's by name in place of the report. */
static void digest_report(json_t *daemon, json_t *streams) {
    const json_t *report = json_object_get(daemon, "report");
    json_t *running = json_object();
    size_t i = 0;
    json_t *stream = NULL;
    json_array_foreach(json_object_get(report, "streams"), i, stream) {
        if (!text_of(stream, "name") || !text_of(stream, "origin"))
            continue;
        json_object_set(stream, "daemon", json_object_get(daemon, "name"));
        if (!strcmp(text_of(stream, "origin"), "fleet"))
            json_object_set(running, text_of(stream, "name"), stream);
        else
            json_array_append(streams, stream);
    }
    json_object_update_new(daemon,
                           json_pack("{ss ss? ss? ss? so sO*}", "state", report ? "running" : "unreachable",
                                     "version", text_of(report, "version"), "backend",
                                     text_of(report, "backend"), "device", text_of(report, "device"),
                                     "running", running, "obstacles", json_object_get(report, "obstacles")));
    json_object_del(daemon, "report");
}

static json_t *describe_camera(const struct bucket_cache *cameras, const char *name, const json_t *record,
                               const json_t *daemons_by_id, bool is_full) {
    const struct lease lease = lease_get(cameras, name);
    json_t *daemon = json_object_get(daemons_by_id, lease.daemon);
    json_t *count = json_object_get(daemon, "cameras");
    json_integer_set(count, json_integer_value(count) + 1);
    json_t *running = json_object_get(json_object_get(daemon, "running"), name);
    if (running && (uint64_t)json_integer_value(json_object_get(running, "epoch")) == lease.epoch)
        return json_incref(running);
    const bool is_reached = daemon && !strcmp(text_of(daemon, "state"), "running");
    const char *obstacle = text_of(json_object_get(daemon, "obstacles"), name);
    struct error cause = {""};
    if (obstacle)
        error_format(&cause, "%s", obstacle);
    else if (daemon && !is_reached)
        error_format(&cause, "its daemon, %s, does not answer", text_of(daemon, "name"));
    else if (!daemon && is_full)
        error_format(&cause, "no daemon has room for it");
    char url[URL_MAX_BYTES];
    url_display(url, sizeof url, text_of(record, "url") ? text_of(record, "url") : "");
    return json_pack("{ss ss ss ss so? sI si si sO?}", "name", name, "url", url, "origin", "fleet", "state",
                     obstacle     ? "failed"
                     : is_reached ? "connecting"
                                  : "unassigned",
                     "error", *cause.text ? printable(cause.text) : NULL, "epoch", (json_int_t)lease.epoch,
                     "frames", 0, "dropped", 0, "daemon",
                     is_reached ? json_object_get(daemon, "name") : NULL);
}

static int compare_names(const void *a, const void *b) {
    return strverscmp(text_of(*(json_t *const *)a, "name"), text_of(*(json_t *const *)b, "name"));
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
        json_t *both[] = {json_object_get(by_name, text_of(stream, "name")), stream};
        for (int each = 0; both[0] && each < 2; each++)
            if (!text_of(both[each], "error"))
                json_object_set_new(both[each], "error",
                                    json_string("another daemon has a stream of this name, and the fleet's "
                                                "watchers get only the newer"));
        json_object_set(by_name, text_of(stream, "name"), stream);
    }
    json_decref(by_name);
}

/* Consumes the daemons. */
static json_t *compile(const struct survey *self, json_t *daemons) {
    json_t *streams = json_array();
    json_t *by_id = json_object();
    const char *backend = NULL;
    bool has_room = false;
    size_t i = 0;
    json_t *daemon = NULL;
    json_array_foreach(daemons, i, daemon) {
        json_object_update(self->ongoing, json_object_get(json_object_get(daemon, "report"), "ongoing"));
        digest_report(daemon, streams);
        json_object_set(by_id, text_of(daemon, "id"), daemon);
        has_room |= !strcmp(text_of(daemon, "state"), "running") &&
                    json_integer_value(json_object_get(daemon, "capacity")) >
                        (json_int_t)json_object_size(json_object_get(daemon, "running"));
        if (text_of(daemon, "backend"))
            backend = !backend || !strcmp(backend, text_of(daemon, "backend")) ? text_of(daemon, "backend")
                                                                               : "mixed";
    }
    note_namesakes(streams);
    json_t *entries = self->cameras.entries;
    for (void *at = json_object_iter(entries); at; at = json_object_iter_next(entries, at)) {
        const json_t *record = bucket_cache_get(&self->cameras, json_object_iter_key(at)).value;
        char name[MAX_NAME_BYTES + 1];
        if (record && subject_name_in_key(json_object_iter_key(at), CAMERA_KIND, name))
            json_array_append_new(streams, describe_camera(&self->cameras, name, record, by_id, !has_room));
    }
    json_array_foreach(daemons, i, daemon) {
        json_object_del(daemon, "running");
        json_object_del(daemon, "obstacles");
    }
    json_t *status =
        json_pack("{ss ss? so so}", "fleet", self->conn->settings->text[FLEET_NAME], "backend", backend,
                  "daemons", sorted_by_name(daemons), "streams", sorted_by_name(streams));
    json_decref(by_id);
    return status;
}

int survey_take(struct survey *survey, json_t **status, struct error *error) {
    int result = fleet_client_retry(survey->conn, read_records, survey, error);
    json_t *daemons = list_daemons(&survey->daemons);
    if (result == 0)
        result = ask_daemons(survey->conn, daemons, error);
    if (result < 0) {
        json_decref(daemons);
        return result;
    }
    json_object_clear(survey->ongoing);
    *status = compile(survey, daemons);
    return *status ? 0 : FAIL_NO_MEMORY(error);
}
