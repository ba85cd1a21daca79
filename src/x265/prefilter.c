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
 */
static double tolerance_for(double coding_error) {
    return fmax(0.01, fmin(0.5 * coding_error, 1.1 * sqrt(coding_error)));
}

static void send_next(struct prefilter *self, struct y4m *input, uint8_t *frame) {
    const uint8_t *planes[3] = {0};
    ptrdiff_t strides[3] = {0};
    self->has_ended = (self->input_status = y4m_read(input, frame)) <= 0;
    for (int i = 0; i < plane_count(&input->format); frame += plane_bytes(&input->format, i++)) {
        planes[i] = frame;
        strides[i] = row_bytes(&input->format, i);
    }
    mvec_denoiser_send(self->denoiser, self->has_ended ? NULL : planes, strides);
}

int prefilter_read(struct prefilter *filter, struct y4m *input, double coding_error, uint8_t *frame) {
    if (!filter->denoiser)
        return y4m_read(input, frame);
    mvec_denoiser_adjust(filter->denoiser, &(mvec_filter_options){.tolerance = tolerance_for(coding_error)});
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
