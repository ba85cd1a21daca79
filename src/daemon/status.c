#include "daemon/status.h"

#include "base/clock.h"
#include "base/text.h"
#include "config.h"
#include "daemon/log_queue.h"
#include "daemon/streams/stream_view.h"
#include "wire/number_json.h"

#include <libavutil/avstring.h>
#include <stdlib.h>

struct views {
    const struct status_sources *sources;
    struct stream_view *streams;
    int count, room;
    json_t *daemon;
};

static json_t *describe_daemon(const struct status_sources *sources) {
    struct fleet_member *member = sources->reconciler->member;
    const struct backend_info *backend = engine_set_backend(sources->engines, 0);
    struct error fallback;
    text_printable(fallback.text, sizeof fallback.text, backend->fallback.text);
    json_t *gpus = json_array();
    for (int i = 0; backend->gpu && i < sources->engines->count; i++) {
        const struct backend_info *each = engine_set_backend(sources->engines, i);
        json_array_append_new(gpus, json_pack("{si ss}", "gpu", each->ordinal, "device", each->device));
    }
    return json_pack("{ss ss ss so ss? si sI si sI sI so*}", "version", PACKAGE_VERSION, "backend",
                     backend_kind_name(backend->kind), "device", backend->device, "gpus", gpus, "fallback",
                     *fallback.text ? fallback.text : NULL, "clients", *sources->client_count, "client_bytes",
                     (json_int_t)sources->budget->bytes, "contexts", sources->context_usage->contexts,
                     "context_bytes", (json_int_t)sources->context_usage->bytes, "log_lines_dropped",
                     (json_int_t)log_queue_dropped(), "fleet", member ? fleet_member_describe(member) : NULL);
}

/* It only counts the streams if there is no room for them. */
static bool take_views(void *views) {
    struct views *self = views;
    const struct stream_table *table = self->sources->reconciler->streams;
    self->count = stream_table_count(table);
    if (self->count > self->room)
        return false;
    for (int i = 0; i < self->count; i++)
        served_stream_view(stream_table_at(table, i), &self->streams[i]);
    self->daemon = describe_daemon(self->sources);
    return false;
}

static bool gather_views(struct job_queue *queue, struct views *views) {
    enum { SPARE = 16 };
    do {
        free(views->streams);
        views->room = views->count + SPARE;
        if (!(views->streams = malloc((size_t)views->room * sizeof *views->streams)))
            return false;
        /* Or the loop would wait for each page of it. */
        explicit_bzero(views->streams, (size_t)views->room * sizeof *views->streams);
        if (!job_queue_call(queue, take_views, views))
            return false;
    } while (views->count > views->room);
    return true;
}

json_t *status_to_json(struct status_reporter *reporter, bool with_options) {
    struct views views = {.sources = reporter->sources};
    if (gather_views(&reporter->queue, &views)) {
        json_t *streams = json_array();
        for (int i = 0; i < views.count; i++)
            json_array_append_new(streams, stream_view_to_json(&views.streams[i], with_options));
        json_object_set_new(views.daemon, "streams", streams);
    }
    free(views.streams);
    return views.daemon;
}

const char *status_to_text(struct status_reporter *reporter, bool with_options, double since) {
    char **text = &reporter->latest[with_options].text;
    if (*text && reporter->latest[with_options].taken_at > since)
        return *text;
    free(*text);
    reporter->latest[with_options].taken_at = clock_monotonic();
    json_t *status = status_to_json(reporter, with_options);
    *text = json_dumps(status, JSON_COMPACT | WIRE_PRECISION);
    json_decref(status);
    return *text;
}

void status_reporter_free(struct status_reporter *reporter) {
    for (size_t i = 0; i < COUNT_OF(reporter->latest); i++)
        free(reporter->latest[i].text);
}

void status_summarize(const struct status_sources *sources, char *out, size_t size) {
    const struct stream_table *table = sources->reconciler->streams;
    const int streams = stream_table_count(table);
    const int clients = *sources->client_count;
    int counts[SERVED_STATES] = {0};
    int overloaded[OVERLOADS] = {0};
    for (int i = 0; i < streams; i++) {
        counts[served_stream_state(stream_table_at(table, i))]++;
        overloaded[served_stream_overload(stream_table_at(table, i))]++;
    }
    snprintf(out, size, "%d stream%s", streams, streams == 1 ? "" : "s");
    for (int state = 0, shown = 0; state < SERVED_STATES; state++)
        if (counts[state])
            av_strlcatf(out, size, "%s %d %s", shown++ ? "," : ":", counts[state],
                        served_stream_state_names[state]);
    for (int stage = OVERLOAD_NONE + 1; stage < OVERLOADS; stage++)
        if (overloaded[stage])
            av_strlcatf(out, size, "; overloaded: the %s cannot keep up with %d", overload_names[stage],
                        overloaded[stage]);
    const struct backend_info *backend = engine_set_backend(sources->engines, 0);
    av_strlcatf(out, size, "; %d client%s; backend %s (%s)%s", clients, clients == 1 ? "" : "s",
                backend_kind_name(backend->kind), backend->device,
                sources->reconciler->reload_failed ? "; the last reload failed" : "");
}

struct snapshot *status_snapshot(const struct status_sources *sources) {
    const struct stream_table *table = sources->reconciler->streams;
    struct snapshot *self = malloc(sizeof *self + (size_t)stream_table_count(table) * sizeof *self->streams);
    if (!self)
        return NULL;
    self->engine_count = sources->engines->count;
    for (int i = 0; i < self->engine_count; i++) {
        self->engines[i].backend = engine_set_backend(sources->engines, i);
        self->engines[i].stats = engine_stats(sources->engines->engines[i]);
    }
    self->clients = *sources->client_count;
    self->client_bytes = sources->budget->bytes;
    self->client_limit_bytes = sources->budget->limit;
    self->loop_waits = *stream_table_loop_waits(table);
    self->context_usage = *sources->context_usage;
    self->reload_failed = sources->reconciler->reload_failed;
    self->in_fleet = sources->reconciler->member;
    if (self->in_fleet)
        self->fleet = fleet_member_stats(sources->reconciler->member);
    self->stream_count = stream_table_count(table);
    for (int i = 0; i < self->stream_count; i++)
        self->streams[i] = served_stream_stats(stream_table_at(table, i));
    return self;
}
