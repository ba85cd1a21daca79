#include "prefilter.h"

#include "report.h"

#include <math.h>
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
 * While the exposure changes, averaging costs bits. */
static double tolerance_for(const struct prefilter *self, double coding_error) {
    const double tolerance = fmin(0.5 * coding_error, 1.1 * sqrt(coding_error));
    return fmax(0.01, tolerance / (1 + self->brightness_change * self->brightness_change));
}

static void follow_brightness(struct prefilter *self, const struct y4m *input, const uint8_t *frame) {
    const size_t bytes = plane_bytes(&input->format, 0), pace = input->format.depth > 8 ? 14 : 7;
    double sum = 0;
    for (size_t at = 0; at < bytes; at += pace)
        sum += input->format.depth > 8 ? frame[at] / 4 + 64 * frame[at + 1] : frame[at];
    const double brightness = sum * (double)pace / (double)bytes;
    if (input->frames > 1)
        self->brightness_change +=
            0.25 * (fmin(fabs(brightness - self->brightness), 4) - self->brightness_change);
    self->brightness = brightness;
}

static void send_next(struct prefilter *self, struct y4m *input, uint8_t *frame) {
    const uint8_t *planes[3] = {0};
    ptrdiff_t strides[3] = {0};
    self->has_ended = (self->input_status = y4m_read(input, frame)) <= 0;
    if (!self->has_ended)
        follow_brightness(self, input, frame);
    for (int i = 0; i < plane_count(&input->format); frame += plane_bytes(&input->format, i++)) {
        planes[i] = frame;
        strides[i] = row_bytes(&input->format, i);
    }
    mvec_denoiser_send(self->denoiser, self->has_ended ? NULL : planes, strides);
}

int prefilter_read(struct prefilter *filter, struct y4m *input, double coding_error, uint8_t *frame) {
    if (!filter->denoiser)
        return y4m_read(input, frame);
    mvec_denoiser_adjust(filter->denoiser,
                         &(mvec_filter_options){.tolerance = tolerance_for(filter, coding_error)});
    const uint8_t *filtered = NULL;
    int result = 0;
    while (!(result = mvec_denoiser_receive(filter->denoiser, &filtered)) && !filter->has_ended)
        send_next(filter, input, frame);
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
