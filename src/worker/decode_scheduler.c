#include "worker/decode_scheduler.h"

#include "base/clock.h"

#include <libavutil/cpu.h>
#include <math.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct decode_turn *waiting;
static int cores, inside;
/* What the latest to go in had used. One that was idle starts from here, and has saved nothing up. */
static double level;
static _Atomic double needed_until;

void decode_scheduler_note_backlog(double seconds) {
    const double tolerable_seconds = 0.1, needed_seconds = 3;
    if (seconds > tolerable_seconds)
        needed_until = clock_monotonic() + needed_seconds;
}

bool decode_scheduler_is_needed(void) {
    return clock_monotonic() < needed_until;
}

static struct decode_turn *merge(struct decode_turn *a, struct decode_turn *b) {
    struct decode_turn *root = NULL;
    struct decode_turn **place = &root;
    while (a && b) {
        struct decode_turn *first = a->used <= b->used ? a : b;
        b = first == a ? b : a;
        a = first->children[1];
        first->children[1] = first->children[0];
        *place = first;
        place = &first->children[0];
    }
    *place = a ? a : b;
    return root;
}

void decode_scheduler_enter(struct decode_turn *turn) {
    pthread_mutex_lock(&lock);
    cores = cores ? cores : av_cpu_count();
    turn->used = fmax(turn->used, level);
    const bool full = inside >= cores;
    if (full) {
        sem_init(&turn->admitted, 0, 0);
        turn->children[0] = turn->children[1] = NULL;
        waiting = merge(waiting, turn);
    } else {
        inside++;
        level = turn->used;
    }
    pthread_mutex_unlock(&lock);
    while (full && sem_wait(&turn->admitted) < 0)
        continue;
    turn->entered = clock_monotonic();
}

void decode_scheduler_leave(struct decode_turn *turn) {
    turn->used += clock_monotonic() - turn->entered;
    pthread_mutex_lock(&lock);
    struct decode_turn *next = waiting;
    if (next) {
        waiting = merge(next->children[0], next->children[1]);
        level = next->used;
    } else {
        inside--;
    }
    pthread_mutex_unlock(&lock);
    if (next)
        sem_post(&next->admitted);
}
