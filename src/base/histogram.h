/* Counts values in buckets whose bounds double. */
#pragma once

#include <stdint.h>

enum { HISTOGRAM_MAX_BOUNDS = 13 };

struct histogram {
    double first_bound;
    int bounds;
    uint64_t counts[HISTOGRAM_MAX_BOUNDS + 1]; /* up to and including each bound, and then beyond the last */
    double sum;
};

static inline double histogram_bound(const struct histogram *histogram, int bucket) {
    return histogram->first_bound * (1 << bucket);
}

static inline void histogram_add(struct histogram *histogram, double value) {
    int bucket = 0;
    while (bucket < histogram->bounds && value > histogram_bound(histogram, bucket))
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum += value;
}
