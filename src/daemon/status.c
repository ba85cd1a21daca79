#include "daemon/status.h"

#include "base/text.h"
#include "config.h"

#include <libavutil/avstring.h>
#include <stdlib.h>

json_t *status_to_json(const struct status_sources *sources, bool with_options) {
    const struct stream_table *table = sources->reconciler->streams;
    struct fleet_member *member = sources->reconciler->member;
    const struct backend_info *backend = engine_set_backend(sources->engines, 0);
    struct error fallback;
    text_printable(fallback.text, sizeof fallback.text, backend->fallback.text);
    json_t *streams = json_array();
    for (int i = 0; i < stream_table_count(table); i++)
        json_array_append_new(streams, served_stream_describe(stream_table_at(table, i), with_options));
    json_t *gpus = json_array();
    for (int i = 0; backend->gpu && i < sources->engines->count; i++) {
        const struct backend_info *each = engine_set_backend(sources->engines, i);
        json_array_append_new(gpus, json_pack("{si ss}", "gpu", each->ordinal, "device", each->device));
    }
    return json_pack("{ss ss ss so ss? si si sI so* so}", "version", PACKAGE_VERSION, "backend",
                     backend_kind_name(backend->kind), "device", backend->device, "gpus", gpus, "fallback",
                     *fallback.text ? fallback.text : NULL, "clients", *sources->client_count, "contexts",
                     sources->context_usage->contexts, "context_bytes",
                     (json_int_t)sources->context_usage->bytes, "fleet",
                     member ? fleet_member_describe(member) : NULL, "streams", streams);
}

void status_summarize(const struct status_sources *sources, char *out, size_t size) {
    const struct stream_table *table = sources->reconciler->streams;
    const int streams = stream_table_count(table);
    const int clients = *sources->client_count;
    int counts[SERVED_STATES] = {0};
    for (int i = 0; i < streams; i++)
        counts[served_stream_state(stream_table_at(table, i))]++;
    snprintf(out, size, "%d stream%s", streams, streams == 1 ? "" : "s");
    for (int state = 0, shown = 0; state < SERVED_STATES; state++)
        if (counts[state])
            av_strlcatf(out, size, "%s %d %s", shown++ ? "," : ":", counts[state],
                        served_stream_state_names[state]);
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
