/* A histogram of delays. Starts zeroed. One thread. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdio.h>

/* Steps of 10 microseconds, up to 4 seconds. */
enum { BINS_PER_SECOND = 100000, BINS = 4 * BINS_PER_SECOND };

struct delays {
    long count;
    uint32_t bins[BINS];
};

static inline void delays_add(struct delays *delays, double seconds) {
    if (isnan(seconds))
        return;
    delays->bins[(int)fmin(fmax(ceil(seconds * BINS_PER_SECOND), 0), BINS - 1)]++;
    delays->count++;
}

static inline double delays_percentile_ms(const struct delays *delays, double share) {
    int bin = 0;
    for (long below = delays->bins[0]; (double)below < share * (double)delays->count;)
        below += delays->bins[++bin];
    return 1000.0 * bin / BINS_PER_SECOND;
}

/* As a further key of a JSON object. */
static inline void delays_print(const char *name, const struct delays *delays) {
    printf(", \"%s\": {\"p50\": %.2f, \"p99\": %.2f, \"max\": %.2f}", name, delays_percentile_ms(delays, 0.5),
           delays_percentile_ms(delays, 0.99), delays_percentile_ms(delays, 1));
}
