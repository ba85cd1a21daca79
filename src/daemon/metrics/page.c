#include "daemon/metrics/page.h"

#include "base/clock.h"
#include "config.h"
#include "daemon/log_queue.h"
#include "gpu/device.h"

#include <inttypes.h>
#include <libavutil/bprint.h>

/* Enough for a stream's and a line's names, or a device's description, were every byte escaped. */
enum { LABELS_BYTES = 512 };

struct labels {
    char text[LABELS_BYTES];
};

/* The values are printable already, so there is no line end to escape. */
static struct labels with_label(const struct labels *others, const char *key, const char *value) {
    struct labels labels;
    AVBPrint out;
    av_bprint_init_for_buffer(&out, labels.text, sizeof labels.text);
    av_bprintf(&out, "%s%s%s=\"", others ? others->text : "", others ? "," : "", key);
    av_bprint_escape(&out, value, "\"\\", AV_ESCAPE_MODE_BACKSLASH, AV_ESCAPE_FLAG_STRICT);
    av_bprintf(&out, "\"");
    return labels;
}

static void write_head(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_single(FILE *out, const char *name, const char *type, const char *help, double value) {
    write_head(out, name, type, help);
    fprintf(out, "%s %.15g\n", name, value);
}

static void write_count(FILE *out, const char *name, struct labels labels, uint64_t count) {
    fprintf(out, "%s{%s} %" PRIu64 "\n", name, labels.text, count);
}

static void write_histogram(FILE *out, const char *name, struct labels labels,
                            const struct histogram *histogram) {
    uint64_t count = 0;
    for (int i = 0; i < histogram->bounds; i++) {
        count += histogram->counts[i];
        fprintf(out, "%s_bucket{%s,le=\"%g\"} %" PRIu64 "\n", name, labels.text,
                histogram_bound(histogram, i), count);
    }
    count += histogram->counts[histogram->bounds];
    fprintf(out, "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, labels.text, count);
    fprintf(out, "%s_sum{%s} %.15g\n", name, labels.text, histogram->sum);
    fprintf(out, "%s_count{%s} %" PRIu64 "\n", name, labels.text, count);
}

enum kind { COUNTER, GAUGE, HISTOGRAM, STATE };

#define AT(member) offsetof(struct served_stream_stats, member)

static const struct stream_metric {
    const char *name;
    enum kind kind;
    size_t offset;
    const char *help;
} stream_metrics[] = {
    {"mvecd_stream_state", STATE, AT(state), "1 for the state that the stream is in."},
    {"mvecd_stream_frames_total", COUNTER, AT(frames), "Frames read, dropped ones too."},
    {"mvecd_stream_dropped_frames_total", COUNTER, AT(dropped), "Frames dropped, as the daemon was behind."},
    {"mvecd_stream_fields_total", COUNTER, AT(fields), "Fields made."},
    {"mvecd_stream_lost_fields_total", COUNTER, AT(fields_lost),
     "Fields that slow subscribers have missed, summed over them."},
    {"mvecd_stream_suspect_fields_total", COUNTER, AT(suspect_fields),
     "Fields of frames that may be damaged."},
    {"mvecd_stream_motion_events_total", COUNTER, AT(motion_events), "Starts of motion, in all zones."},
    {"mvecd_stream_reconnections_total", COUNTER, AT(reconnections), "Times that the camera has come back."},
    {"mvecd_stream_faults_total", COUNTER, AT(faults),
     "Crashes and hangs of a worker that its video has caused."},
    {"mvecd_stream_received_bytes_total", COUNTER, AT(bytes), "Compressed video that has been read."},
    {"mvecd_stream_bit_rate", GAUGE, AT(bits_per_second), "Of live video, over the last few seconds."},
    {"mvecd_stream_received_packets_total", COUNTER, AT(packets), "RTP packets that came."},
    {"mvecd_stream_lost_packets_total", COUNTER, AT(packets_lost), "RTP packets that did not."},
    {"mvecd_stream_subscribers", GAUGE, AT(subscribers), "Clients that are subscribed."},
    {"mvecd_stream_latency_seconds", HISTOGRAM, AT(latency),
     "From a frame's arrival until its field is sent."},
    {"mvecd_stream_search_latency_seconds", HISTOGRAM, AT(search_latency),
     "From the decoder until the field is sent."},
};

static void write_stream(FILE *out, const struct stream_metric *metric,
                         const struct served_stream_stats *stream) {
    const struct labels labels = with_label(NULL, "stream", stream->name);
    const void *value = (const char *)stream + metric->offset;
    if (metric->kind == HISTOGRAM)
        write_histogram(out, metric->name, labels, value);
    else if (metric->kind != STATE)
        write_count(out, metric->name, labels, *(const uint64_t *)value);
    for (enum served_stream_state state = 0; metric->kind == STATE && state < SERVED_STATES; state++)
        write_count(out, metric->name, with_label(&labels, "state", served_stream_state_names[state]),
                    state == stream->state);
}

static void write_streams(FILE *out, const struct snapshot *snapshot) {
    static const char *const types[] = {
        [COUNTER] = "counter", [GAUGE] = "gauge", [HISTOGRAM] = "histogram", [STATE] = "gauge"};
    for (size_t i = 0; i < COUNT_OF(stream_metrics); i++) {
        const struct stream_metric *metric = &stream_metrics[i];
        write_head(out, metric->name, types[metric->kind], metric->help);
        for (int stream = 0; stream < snapshot->stream_count; stream++)
            write_stream(out, metric, &snapshot->streams[stream]);
    }
}

static void write_crossings(FILE *out, const struct snapshot *snapshot) {
    static const char name[] = "mvecd_line_crossings_total";
    write_head(out, name, "counter", "Objects that have crossed the line to that side.");
    for (int i = 0; i < snapshot->stream_count; i++) {
        const struct line_totals *totals = &snapshot->streams[i].lines;
        const struct labels stream = with_label(NULL, "stream", snapshot->streams[i].name);
        for (const struct line_total *line = totals->lines; line < totals->lines + totals->count; line++) {
            const struct labels labels = with_label(&stream, "line", line->name);
            for (enum side side = 0; side < SIDES; side++)
                write_count(out, name, with_label(&labels, "side", side_name(side)), line->crossings[side]);
        }
    }
}

static void write_overload(FILE *out, const struct snapshot *snapshot) {
    uint64_t counts[OVERLOADS] = {0};
    for (int i = 0; i < snapshot->stream_count; i++)
        counts[snapshot->streams[i].overload]++;
    write_head(out, "mvecd_overloaded_streams", "gauge",
               "Streams whose frames that stage has lately dropped.");
    for (int stage = OVERLOAD_NONE + 1; stage < OVERLOADS; stage++)
        write_count(out, "mvecd_overloaded_streams", with_label(NULL, "stage", overload_names[stage]),
                    counts[stage]);
}

static struct labels engine_label(const struct backend_info *backend) {
    char name[16] = "cpu";
    if (backend->gpu)
        snprintf(name, sizeof name, "gpu%d", backend->ordinal);
    return with_label(NULL, "engine", name);
}

static void write_gpu_memory(FILE *out, const struct snapshot *snapshot) {
    static const char *const metrics[][2] = {
        {"mvecd_gpu_memory_used_bytes", "In use on the GPU, by all programs."},
        {"mvecd_gpu_memory_size_bytes", "All that the GPU has."}};
    size_t bytes[MAX_GPUS][2];
    bool known[MAX_GPUS];
    for (int i = 0; i < snapshot->engine_count; i++) {
        const struct gpu_device *gpu = snapshot->engines[i].backend->gpu;
        known[i] = gpu && gpu_device_memory(gpu, &bytes[i][0], &bytes[i][1]);
    }
    for (size_t metric = 0; metric < COUNT_OF(metrics); metric++) {
        write_head(out, metrics[metric][0], "gauge", metrics[metric][1]);
        for (int i = 0; i < snapshot->engine_count; i++)
            if (known[i])
                write_count(out, metrics[metric][0], engine_label(snapshot->engines[i].backend),
                            bytes[i][metric]);
    }
}

static void write_engines(FILE *out, const struct snapshot *snapshot) {
    write_head(out, "mvecd_engine_info", "gauge", "What searches.");
    for (int i = 0; i < snapshot->engine_count; i++) {
        const struct backend_info *backend = snapshot->engines[i].backend;
        const struct labels engine = engine_label(backend);
        write_count(out, "mvecd_engine_info", with_label(&engine, "device", backend->device), 1);
    }
    write_head(out, "mvecd_batch_size", "histogram", "Searches that were run together.");
    for (int i = 0; i < snapshot->engine_count; i++)
        write_histogram(out, "mvecd_batch_size", engine_label(snapshot->engines[i].backend),
                        &snapshot->engines[i].stats.batch_sizes);
    write_single(out, "mvecd_cpu_fallback", "gauge", "1 if the backend is auto, and no GPU could be used.",
                 *snapshot->engines[0].backend->fallback.text != '\0');
    write_gpu_memory(out, snapshot);
}

static void write_fleet(FILE *out, const struct fleet_member_stats *fleet) {
    write_single(out, "mvecd_fleet_in_touch", "gauge",
                 "1 while the daemon can read and write the fleet's records.", fleet->in_touch);
    write_single(out, "mvecd_fleet_cameras", "gauge", "The fleet's cameras that this daemon holds.",
                 fleet->cameras);
    write_single(out, "mvecd_fleet_capacity", "gauge", "How many it would hold.", fleet->capacity);
    write_single(out, "mvecd_fleet_unassigned_cameras", "gauge", "Cameras that no daemon holds.",
                 fleet->unassigned);
    write_single(out, "mvecd_fleet_waiting_events", "gauge", "Events that JetStream has yet to store.",
                 (double)fleet->events_waiting);
    write_single(out, "mvecd_fleet_lost_events_total", "counter", "Events that it never will.",
                 (double)fleet->events_lost);
    write_single(out, "mvecd_fleet_lost_fields_total", "counter",
                 "Fields that were asked for, and could not be published.", (double)fleet->fields_lost);
}

static void write_process(FILE *out, double start_time) {
    size_t resident = 0;
    if (uv_resident_set_memory(&resident) == 0)
        write_single(out, "process_resident_memory_bytes", "gauge", "Memory on the host.", (double)resident);
    write_single(out, "process_cpu_seconds_total", "counter", "CPU time of all threads.",
                 clock_read(CLOCK_PROCESS_CPUTIME_ID));
    write_single(out, "process_start_time_seconds", "gauge", "When the daemon started, in Unix seconds.",
                 start_time);
}

void metrics_page_write(FILE *out, const struct snapshot *snapshot, double start_time) {
    write_head(out, "mvecd_build_info", "gauge", "The daemon's release.");
    write_count(out, "mvecd_build_info", with_label(NULL, "version", PACKAGE_VERSION), 1);
    write_single(out, "mvecd_clients", "gauge", "Connections to the socket.", snapshot->clients);
    write_single(out, "mvecd_client_bytes", "gauge", "The memory that they make the daemon hold.",
                 (double)snapshot->client_bytes);
    write_single(out, "mvecd_client_limit_bytes", "gauge", "The budget for that.",
                 (double)snapshot->client_limit_bytes);
    write_single(out, "mvecd_contexts", "gauge", "Encoders' open contexts.",
                 snapshot->context_usage.contexts);
    write_single(out, "mvecd_context_bytes", "gauge", "Their slots and shared memory.",
                 (double)snapshot->context_usage.bytes);
    write_single(out, "mvecd_last_reload_failed", "gauge",
                 "1 while the config on disk is not the one in force.", snapshot->reload_failed);
    write_single(out, "mvecd_dropped_log_lines_total", "counter",
                 "Lines that the log's reader was too slow for.", (double)log_queue_dropped());
    write_head(out, "mvecd_loop_wait_seconds", "histogram",
               "From a field's being ready until the event loop takes it.");
    write_histogram(out, "mvecd_loop_wait_seconds", with_label(NULL, "loop", "main"), &snapshot->loop_waits);
    if (snapshot->in_fleet)
        write_fleet(out, &snapshot->fleet);
    write_process(out, start_time);
    write_engines(out, snapshot);
    write_overload(out, snapshot);
    write_streams(out, snapshot);
    write_crossings(out, snapshot);
}
