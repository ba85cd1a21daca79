#include "pipeline/streams/backoff.h"

#include <math.h>

/* From the start of one attempt to the next, so that a hung one is followed at once. */
static const double first_seconds = 0.25, longest_seconds = 4;
/* Cameras lock an account after about five wrong passwords in half an hour. */
static const double first_refused_seconds = 30, longest_refused_seconds = 1800;
/* A camera that crashes its decoder is likely to do so again, until it has run for a long time. */
static const double first_crashed_seconds = 1, longest_crashed_seconds = 300,
                    steady_after_crash_seconds = 600;
/* A connection that ends sooner than this has not mended anything. */
static const double steady_seconds = 10;

enum { ENOUGH_TO_COUNT = 16 };

double backoff_after(struct backoff *backoff, struct attempt attempt, double chance) {
    if (attempt.delivered)
        backoff->refusals = 0;
    if (attempt.delivered && attempt.seconds >= steady_seconds)
        backoff->failures = 0;
    if (attempt.delivered && attempt.seconds >= steady_after_crash_seconds)
        backoff->crashes = 0;
    if (attempt.crashed) {
        double wait = fmin(ldexp(first_crashed_seconds, backoff->crashes), longest_crashed_seconds);
        backoff->crashes += backoff->crashes < ENOUGH_TO_COUNT;
        return wait;
    }
    if (attempt.login_refused) {
        double wait = fmin(ldexp(first_refused_seconds, 2 * backoff->refusals), longest_refused_seconds);
        backoff->refusals += backoff->refusals < ENOUGH_TO_COUNT;
        return wait * (1 + chance / 10);
    }
    double interval = fmin(ldexp(first_seconds, backoff->failures), longest_seconds) * (1 + chance) / 2;
    backoff->failures += backoff->failures < ENOUGH_TO_COUNT;
    return fmax(interval - attempt.seconds, first_seconds * chance);
}
