/* A live stream's bit rate over its last five to ten seconds, which evens its keyframes out. One thread. */
#pragma once

#include <stdint.h>

/* Starts zeroed. */
struct bit_rate {
    struct bit_rate_mark {
        double time;
        uint64_t bytes;
    } older, newer;
};

/* `bytes` is the total so far. Returns 0 for the first second. */
static inline uint64_t bit_rate_update(struct bit_rate *rate, uint64_t bytes, double now) {
    const double window_seconds = 5;
    const struct bit_rate_mark mark = {now, bytes};
    if (rate->newer.time == 0)
        *rate = (struct bit_rate){mark, mark};
    else if (now - rate->newer.time >= window_seconds)
        *rate = (struct bit_rate){rate->newer, mark};
    const double seconds = now - rate->older.time;
    return seconds < 1 ? 0 : (uint64_t)(8 * (double)(bytes - rate->older.bytes) / seconds);
}
