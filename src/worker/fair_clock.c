#include "worker/fair_clock.h"

#include "base/clock.h"

#include <fcntl.h>
#include <libavutil/cpu.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* On the whole machine, but for the caller. The file reads "0.10 0.20 0.30 RUNNABLE/ALL PID". */
static double runnable_threads(void) {
    char text[128] = "";
    const int file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    const char *space = length > 0 ? memrchr(text, ' ', strcspn(text, "/")) : NULL;
    return space ? strtod(space, NULL) - 1 : 0;
}

double fair_clock_tick(struct fair_clock *clock) {
    const double now = clock_monotonic();
    const double elapsed = fmin(now - clock->last_tick, 2 * FAIR_CLOCK_TICK_MS / 1000.0);
    clock->last_tick = now;
    return elapsed / fmax(1, runnable_threads() / av_cpu_count());
}
