#include "coding_error.h"

#include <stddef.h>
#include <string.h>

/* The step is a prime, so that the samples fall everywhere in the blocks. */
static int sample_of(const struct video_format *format, const x265_picture *picture, int number) {
    const int x = number * 7919 % format->width, y = number * format->height / ERROR_SAMPLES;
    const uint8_t *row = (const uint8_t *)picture->planes[0] + (ptrdiff_t)y * picture->stride[0];
    uint16_t sample = row[x];
    if (format->depth > 8)
        memcpy(&sample, row + 2 * (ptrdiff_t)x, sizeof sample);
    return sample;
}

void coding_error_note_input(struct coding_error *error, const struct video_format *format,
                             const x265_picture *picture) {
    for (int i = 0; i < ERROR_SAMPLES; i++)
        error->samples[picture->pts % MAX_FRAMES_IN_ENCODER][i] = (uint16_t)sample_of(format, picture, i);
}

void coding_error_note_output(struct coding_error *error, const struct video_format *format,
                              const x265_picture *picture) {
    const double newest_share = 0.25;
    double sum = 0;
    for (int i = 0; i < ERROR_SAMPLES; i++) {
        const double difference =
            error->samples[picture->pts % MAX_FRAMES_IN_ENCODER][i] - sample_of(format, picture, i);
        sum += difference * difference;
    }
    sum /= ERROR_SAMPLES << 2 * (format->depth - 8);
    error->mean_square += (error->is_known ? newest_share : 1) * (sum - error->mean_square);
    error->is_known = true;
}
