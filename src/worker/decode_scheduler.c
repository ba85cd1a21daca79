#include "worker/decode_scheduler.h"

#include "base/clock.h"

#include <libavutil/cpu.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, decode_turn) waiting;
static int cores, inside;
/* What the latest to go in had used. One that was idle starts from here, and has saved nothing up. */
static double level;

void decode_scheduler_enter(struct decode_turn *pass) {
    pthread_mutex_lock(&lock);
    cores = cores ? cores : av_cpu_count();
    pass->used = fmax(pass->used, level);
    bool full = inside == cores;
    if (full) {
        sem_init(&pass->admitted, 0, 0);
        LIST_INSERT_HEAD(&waiting, pass, link);
    } else {
        inside++;
        level = pass->used;
    }
    pthread_mutex_unlock(&lock);
    while (full && sem_wait(&pass->admitted) < 0)
        continue;
    pass->entered = clock_monotonic();
}

void decode_scheduler_leave(struct decode_turn *pass) {
    pass->used += clock_monotonic() - pass->entered;
    pthread_mutex_lock(&lock);
    struct decode_turn *next = NULL;
    struct decode_turn *each = NULL;
    LIST_FOREACH(each, &waiting, link)
        next = !next || each->used <= next->used ? each : next;
    if (next) {
        LIST_REMOVE(next, link);
        level = next->used;
        sem_post(&next->admitted);
    } else {
        inside--;
    }
    pthread_mutex_unlock(&lock);
}
