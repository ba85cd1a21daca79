#include "daemon/interrupt_core.h"

#include "base/clock.h"
#include "base/log.h"

#include <libavutil/cpu.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { LEAST_CORES = 4, LEAST_INTERRUPTS_A_SECOND = 1000 };

/* Of a core's time: from this share on it is occupied, and below the other it is given up again. */
static const double swamped_share = 0.4, relieved_share = 0.25;
static const double trial_seconds = 0.02, check_seconds = 1;

static atomic_bool is_occupied[CPU_SETSIZE];

/* Adds up the driver's lines of /proc/interrupts, whose heading names the core of each column. */
static void count_interrupts(unsigned counts[CPU_SETSIZE]) {
    memset(counts, 0, CPU_SETSIZE * sizeof *counts);
    FILE *file = fopen("/proc/interrupts", "re");
    char *line = NULL;
    size_t capacity = 0;
    int cores[CPU_SETSIZE];
    int columns = 0;
    if (file && getline(&line, &capacity, file) > 0)
        for (char *at = line; columns < CPU_SETSIZE && (at = strstr(at, "CPU"));)
            cores[columns++] = (int)(strtoul(at + strlen("CPU"), &at, 10) % CPU_SETSIZE);
    while (columns && getline(&line, &capacity, file) > 0) {
        char *at = strstr(line, " nvidia") ? strchr(line, ':') : NULL;
        for (int i = 0; at && i < columns; i++)
            counts[cores[i]] += (unsigned)strtoul(at + 1, &at, 10);
    }
    free(line);
    if (file)
        fclose(file);
}

/* Returns the busiest core that no other thread has, or -1. */
static int find_candidate(const cpu_set_t *allowed) {
    unsigned before[CPU_SETSIZE];
    unsigned after[CPU_SETSIZE];
    count_interrupts(before);
    clock_sleep_until(clock_monotonic() + check_seconds);
    count_interrupts(after);
    unsigned most = (unsigned)(LEAST_INTERRUPTS_A_SECOND * check_seconds);
    int busiest = -1;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (CPU_ISSET((size_t)core, allowed) && !is_occupied[core] && after[core] - before[core] > most) {
            most = after[core] - before[core];
            busiest = core;
        }
    }
    return busiest;
}

/* Runs for that long. Returns the share of the time charged to this thread in which it did not really run.
 * Where the kernel does count interrupts, that is none, and the scheduler needs no help. */
static double spin(double seconds) {
    const double longest_step = 2e-6;
    const double cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    double ran = 0;
    for (double last = clock_monotonic(), end = last + seconds; last < end;) {
        const double now = clock_monotonic();
        ran += now - last < longest_step ? now - last : 0;
        last = now;
    }
    return 1 - ran / (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_time);
}

static void occupy(int core) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)core, &only);
    const double share = sched_setaffinity(0, sizeof only, &only) == 0 ? spin(trial_seconds) : 0;
    if (share < swamped_share)
        return;
    log_info("the GPU's interrupts take %.0f%% of core %d; keeping other threads off it", 100 * share, core);
    while (spin(check_seconds) > relieved_share)
        continue;
    log_info("core %d is free for other threads again", core);
}

static void *watch(void *unused) {
    pthread_setname_np(pthread_self(), "mvec-interrupts");
    cpu_set_t allowed;
    /* Under a CPU quota the spinning would be paid for, and with few cores none can be spared. */
    while (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) >= LEAST_CORES &&
           CPU_COUNT(&allowed) <= av_cpu_count()) {
        const int core = find_candidate(&allowed);
        if (core < 0 || atomic_exchange(&is_occupied[core], true))
            continue;
        occupy(core);
        sched_setaffinity(0, sizeof allowed, &allowed);
        is_occupied[core] = false;
    }
    return unused;
}

void interrupt_core_watch(int gpus) {
    pthread_t thread;
    for (int i = 0; i < gpus && pthread_create(&thread, NULL, watch, NULL) == 0; i++)
        pthread_detach(thread);
}
