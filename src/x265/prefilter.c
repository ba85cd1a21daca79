#include "prefilter.h"

#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int prefilter_open(struct prefilter *filter, mvec_client *client, const struct video_format *format,
                   bool is_live) {
    static const char *const names[2][4] = {{"gray", "yuv420p", "yuv422p", "yuv444p"},
                                            {"gray10le", "yuv420p10le", "yuv422p10le", "yuv444p10le"}};
    const mvec_denoiser_options options = {.is_live = is_live};
    return mvec_denoiser_open(client, format->width, format->height, names[format->depth > 8][format->chroma],
                              &options, &filter->denoiser) < 0
               ? FAIL("%s", mvec_error())
               : 0;
}

/* At high quality it stays well below the error of coding, and at low quality it grows more slowly than that.
 * In violent motion the filter saves little, and leads x265 to choose B-frames that cost more. */
static double tolerance_for(const struct prefilter *self, double coding_error) {
    const double calm_levels = 5, violent_levels = 8;
    const double share = fmin(1, (violent_levels - self->change) / (violent_levels - calm_levels));
    return fmax(0.01, share * fmin(0.5 * coding_error, 1.1 * sqrt(coding_error)));
}

/* It rises quickly, and outlasts a pause in the motion. */
static void follow_change(struct prefilter *self, const struct y4m *input, const uint8_t *frame) {
    const size_t pixels = (size_t)input->format.width * (size_t)input->format.height;
    double change = 0;
    for (size_t i = 0; i < CHANGE_SAMPLES; i++) {
        const size_t at = (i * pixels / CHANGE_SAMPLES + i * 7919 % (size_t)input->format.width) % pixels;
        const int level = input->format.depth > 8 ? frame[2 * at] / 4 + 64 * frame[2 * at + 1] : frame[at];
        change += abs(level - self->samples[i]) / (double)CHANGE_SAMPLES;
        self->samples[i] = level;
    }
    const double most_levels = 16; /* so that a cut counts for little */
    if (input->frames > 1)
        self->change += (input->frames == 2      ? 1
                         : change > self->change ? 0.2
                                                 : 0.03) *
                        (fmin(change, most_levels) - self->change);
}

static void send_next(struct prefilter *self, struct y4m *input, double coding_error, uint8_t *frame) {
    const uint8_t *planes[3] = {0};
    ptrdiff_t strides[3] = {0};
    self->has_ended = (self->input_status = y4m_read(input, frame)) <= 0;
    if (!self->has_ended)
        follow_change(self, input, frame);
    for (int i = 0; i < plane_count(&input->format); frame += plane_bytes(&input->format, i++)) {
        planes[i] = frame;
        strides[i] = row_bytes(&input->format, i);
    }
    mvec_denoiser_adjust(self->denoiser,
                         &(mvec_filter_options){.tolerance = tolerance_for(self, coding_error)});
    mvec_denoiser_send(self->denoiser, self->has_ended ? NULL : planes, strides);
}

int prefilter_read(struct prefilter *filter, struct y4m *input, double coding_error, uint8_t *frame) {
    if (!filter->denoiser)
        return y4m_read(input, frame);
    const uint8_t *filtered = NULL;
    int result = 0;
    while (!(result = mvec_denoiser_receive(filter->denoiser, &filtered)) && !filter->has_ended)
        send_next(filter, input, coding_error, frame);
    if (!result)
        return filter->input_status;
    if (result == MVEC_UNFILTERED && !filter->has_lost_daemon)
        warnx("lost the daemon at frame %ld: %s; going on without the filter", filter->frames, mvec_error());
    filter->has_lost_daemon |= result == MVEC_UNFILTERED;
    filter->frames++;
    memcpy(frame, filtered, frame_bytes(&input->format));
    return 1;
}

void prefilter_close(struct prefilter *filter) {
    mvec_denoiser_close(filter->denoiser);
}
