/* Clocks, in seconds. Any thread. */
#pragma once

#include <stdlib.h>
#include <time.h>

static inline double clock_read(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double clock_monotonic(void) {
    return clock_read(CLOCK_MONOTONIC);
}

static inline double clock_unix(void) {
    return clock_read(CLOCK_REALTIME);
}

/* A fixed wait that no option sets. Tests shorten these with a fraction in $MVEC_TIMER_SCALE. */
static inline double clock_scaled(double seconds) {
    const char *text = getenv("MVEC_TIMER_SCALE");
    const double scale = text ? strtod(text, NULL) : 1;
    return scale > 0 && scale < 1 ? scale * seconds : seconds;
}

static inline struct timespec clock_timespec(double seconds) {
    time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

static inline void clock_sleep_until(double monotonic_seconds) {
    struct timespec due = clock_timespec(monotonic_seconds);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}
