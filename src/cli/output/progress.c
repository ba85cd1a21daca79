#include "cli/output/progress.h"

#include "base/clock.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define ERASE_REST "\033[K"

struct progress progress_start(bool beside_output) {
    return (struct progress){.enabled = isatty(STDERR_FILENO) && !(beside_output && isatty(STDOUT_FILENO)),
                             .started = clock_monotonic()};
}

void progress_update(struct progress *progress, uint64_t frames, double fraction) {
    const double interval_seconds = 0.2;
    double now = clock_monotonic();
    if (!progress->enabled || (progress->shown && now - progress->shown_at < interval_seconds))
        return;
    progress->shown = true;
    progress->shown_at = now;
    char share[16] = "";
    if (fraction >= 0 && fraction <= 1)
        snprintf(share, sizeof share, ", %.0f%%", 100 * fraction);
    /* The cursor goes back to the start, so that a log line replaces this one. */
    fprintf(stderr, "frame %llu%s, %.0f fps" ERASE_REST "\r", (unsigned long long)frames, share,
            (double)frames / (now - progress->started));
}

void progress_finish(const struct progress *progress, uint64_t frames) {
    if (progress->shown)
        fprintf(stderr, "%llu frames in %.1f s" ERASE_REST "\n", (unsigned long long)frames,
                clock_monotonic() - progress->started);
}
