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
    /* Where we may use only some of the machine's cores, it is unknown how many of those threads compete with
     * us. */
    const double most_for_a_share = 4;
    const double runnable = runnable_threads();
    const double on_machine = runnable / (double)sysconf(_SC_NPROCESSORS_ONLN);
    return elapsed / fmax(1, fmax(on_machine, fmin(runnable / av_cpu_count(), most_for_a_share)));
}
