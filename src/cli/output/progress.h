/* A line of progress on standard error, if that is a terminal and any output goes elsewhere. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    bool enabled, shown;
    double started, shown_at;
};

struct progress progress_start(bool beside_output);

/* `fraction` may be NAN. Redraws a few times a second at most. */
void progress_update(struct progress *progress, uint64_t frames, double fraction);

/* Leaves the totals on the line. */
void progress_finish(const struct progress *progress, uint64_t frames);
