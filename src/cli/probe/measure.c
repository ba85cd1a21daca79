#include "cli/probe/findings.h"

#include "base/clock.h"
#include "video/source.h"

#include <math.h>

/* It stops after the shorter time if it has seen two keyframes. */
static const double shortest_seconds = 2, longest_seconds = 10;

/* Timestamps that disagree this much with the frames' arrival make no sense. */
static const double most_drift = 3;

struct progress {
    struct source_frame first;
    uint64_t first_key, first_bytes;
};

static void note_frame(struct findings *self, struct progress *progress, const struct source_frame *frame) {
    const uint64_t bytes = self->history.traffic.bytes;
    if (!self->frames)
        *progress = (struct progress){.first = *frame, .first_bytes = bytes};
    const double arrived = frame->arrival - progress->first.arrival;
    const double stamped = frame->pts - progress->first.pts;
    self->seconds = stamped > 0 && (!self->live || fabs(stamped - arrived) < most_drift) ? stamped : arrived;
    self->frames += frame->skipped + frame->missing;
    if (self->frames && self->seconds > 0) {
        self->frame_rate = (double)self->frames / self->seconds;
        self->bit_rate = 8 * (double)(bytes - progress->first_bytes) / self->seconds;
    }
    if (frame->key && self->keyframes)
        self->keyframe_frames = (double)(self->frames - progress->first_key) / (double)self->keyframes;
    else if (frame->key)
        progress->first_key = self->frames;
    self->keyframes += frame->key;
    self->frames++;
    self->suspect_frames += frame->suspect;
    self->refreshes |= frame->refreshed && !self->keyframes;
    self->width = frame->luma.plane.width;
    self->height = frame->luma.plane.height;
}

static bool has_enough(const struct findings *self) {
    return self->seconds >= (self->keyframes > 1 || self->refreshes ? shortest_seconds : longest_seconds);
}

static int attempt(struct findings *self) {
    const struct stream_options *options = &self->spec->options;
    const atomic_bool never = false;
    struct handover handover = {0};
    const struct source_config config = {.url = self->spec->url,
                                         .input = &options->input,
                                         .history = &self->history,
                                         .max_fps = (double)options->max_fps / DECIMAL_UNIT,
                                         .cancelled = &never,
                                         .handover = &handover,
                                         .sampling = &(struct sampling){0}};
    const double start = clock_monotonic();
    struct source *source = NULL;
    int status = source_open(&config, &source, &self->error);
    if (status < 0)
        return status;
    self->codec = source_info(source).codec;
    self->live = source_info(source).live;
    struct progress progress = {0};
    struct source_frame frame;
    while (!has_enough(self) && (status = source_read(source, &frame, &self->error)) > 0) {
        if (!self->frames)
            self->first_frame_seconds = clock_monotonic() - start;
        note_frame(self, &progress, &frame);
    }
    source_close(source);
    return status < 0 ? status : 0;
}

/* After a time-out, the daemon would wait longer for an answer, or ask for UDP. So that is tried too. */
void findings_measure(struct findings *findings) {
    struct input_history *history = &findings->history;
    findings->status = attempt(findings);
    history_note_end(history, findings->status);
    const bool may_be_slow = !history->attempt.answered && history->attempt.step != STEP_KEYFRAME;
    const bool may_need_udp =
        history->attempt.transport && findings->spec->options.input.transport == TRANSPORT_AUTO;
    if (findings->status == -ETIMEDOUT && !findings->frames && (may_be_slow || may_need_udp)) {
        const struct input_attempt first = history->attempt;
        const struct error first_error = findings->error;
        findings->status = attempt(findings);
        if (may_need_udp && !findings->frames) {
            history->attempt = first;
            findings->error = first_error;
        }
    }
    history_free(history);
}
