/* Measures a wait by the time that a thread could have had a core for, so that a busy or suspended machine is
 * not taken for a hang. Starts zeroed. One thread. */
#pragma once

enum { FAIR_CLOCK_TICK_MS = 250 };

struct fair_clock {
    double last_tick;
};

/* Call it about every FAIR_CLOCK_TICK_MS. Returns the seconds that count since the call before. */
double fair_clock_tick(struct fair_clock *clock);
