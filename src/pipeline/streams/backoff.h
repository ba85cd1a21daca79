/* When to try a camera again. Starts zeroed. One thread. */
#pragma once

#include <stdbool.h>

struct backoff {
    int failures, refusals, crashes; /* in a row */
};

struct attempt {
    double seconds; /* from its start to its failure */
    bool delivered, login_refused;
    bool crashed; /* or hung: its video ended the worker that decoded it */
};

/* Returns the seconds to wait. `chance` is from 0 to 1, and keeps many cameras from being tried at once. */
double backoff_after(struct backoff *backoff, struct attempt attempt, double chance);
