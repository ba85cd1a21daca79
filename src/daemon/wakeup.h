/* Has the loop call a function soon, as a uv_async_t does. libuv looks at all of those whenever one is sent,
 * which is too slow for thousands of streams. The calls belong to the loop's thread, except wakeup_send(). */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <uv.h>

struct wakeup {
    struct wakeup_queue *queue;
    void (*callback)(void *context);
    void *context;
    bool is_pending; /* under the queue's lock */
    TAILQ_ENTRY(wakeup) link;
};

/* It keeps the loop running for as long as any of its wakeups is open. */
struct wakeup_queue {
    uv_async_t async; /* first, so that libuv's handle leads back here */
    int open_count;
    pthread_mutex_t lock;
    TAILQ_HEAD(, wakeup) pending;
    int pending_count;
};

void wakeup_queue_open(struct wakeup_queue *queue, uv_loop_t *loop);
/* The loop must run once more before the queue is freed. */
void wakeup_queue_close(struct wakeup_queue *queue);

void wakeup_open(struct wakeup *wakeup, struct wakeup_queue *queue, void (*callback)(void *context),
                 void *context);
/* Any thread. Several sends may lead to one call. */
void wakeup_send(struct wakeup *wakeup);
/* It is not called again, and may be freed at once. */
void wakeup_close(struct wakeup *wakeup);
