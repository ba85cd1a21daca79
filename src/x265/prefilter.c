#include "prefilter.h"

#include "report.h"

#include <math.h>
#include <string.h>

/* The filter fades out between these, in levels. */
static const double calm_change = 4, violent_change = 7;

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
    const double share = fmin(1, (violent_change - self->change) / (violent_change - calm_change));
    return fmax(0.01, share * fmin(0.5 * coding_error, 1.1 * sqrt(coding_error)));
}

/* The mean luma of a few pixels, so that noise is not taken for motion. The patches cover the frame. */
static double patch_level(const struct video_format *format, const uint8_t *frame, int patch) {
    enum { SIDE = 4, SCATTER = 7919 };
    const size_t width = (size_t)format->width, left = (size_t)patch * SCATTER % (width - SIDE + 1),
                 top = (size_t)patch * (size_t)(format->height - SIDE + 1) / PATCHES;
    int sum = 0;
    for (size_t i = 0; i < SIDE * SIDE; i++) {
        const size_t at = (top + i / SIDE) * width + left + i % SIDE;
        sum += format->depth > 8 ? frame[2 * at] / 4 + 64 * frame[2 * at + 1] : frame[at];
    }
    return (double)sum / (SIDE * SIDE);
}

/* It rises quickly, and outlasts a pause in the motion. One frame's change is capped, as it may be a cut. */
static void follow_change(struct prefilter *self, const struct y4m *input, const uint8_t *frame) {
    double change = 0;
    for (int i = 0; i < PATCHES; i++) {
        const double level = patch_level(&input->format, frame, i);
        change += fabs(level - self->levels[i]) / PATCHES;
        self->levels[i] = level;
    }
    if (input->frames == 2)
        self->change = fmin(change, violent_change);
    else if (input->frames > 2)
        self->change +=
            (change > self->change ? 0.2 : 0.03) * (fmin(change, 2 * violent_change) - self->change);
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
