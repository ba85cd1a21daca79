#include "daemon/wakeup.h"

static void unlist(struct wakeup *wakeup) {
    TAILQ_REMOVE(&wakeup->queue->pending, wakeup, link);
    wakeup->queue->pending_count--;
    wakeup->is_pending = false;
}

/* Those that are sent meanwhile wait for the loop's next turn, so that they cannot keep it from its sockets.
 */
static void on_async(uv_async_t *async) {
    struct wakeup_queue *self = (struct wakeup_queue *)async;
    pthread_mutex_lock(&self->lock);
    for (int left = self->pending_count; left && self->pending_count; left--) {
        struct wakeup *wakeup = TAILQ_FIRST(&self->pending);
        unlist(wakeup);
        pthread_mutex_unlock(&self->lock);
        wakeup->callback(wakeup->context);
        pthread_mutex_lock(&self->lock);
    }
    pthread_mutex_unlock(&self->lock);
}

void wakeup_queue_open(struct wakeup_queue *queue, uv_loop_t *loop) {
    *queue = (struct wakeup_queue){.lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&queue->pending);
    uv_async_init(loop, &queue->async, on_async);
    uv_unref((uv_handle_t *)&queue->async);
}

void wakeup_queue_close(struct wakeup_queue *queue) {
    uv_close((uv_handle_t *)&queue->async, NULL);
}

void wakeup_open(struct wakeup *wakeup, struct wakeup_queue *queue, void (*callback)(void *context),
                 void *context) {
    *wakeup = (struct wakeup){.queue = queue, .callback = callback, .context = context};
    queue->open_count++;
    uv_ref((uv_handle_t *)&queue->async);
}

void wakeup_send(struct wakeup *wakeup) {
    struct wakeup_queue *queue = wakeup->queue;
    pthread_mutex_lock(&queue->lock);
    if (!wakeup->is_pending) {
        TAILQ_INSERT_TAIL(&queue->pending, wakeup, link);
        queue->pending_count++;
    }
    wakeup->is_pending = true;
    pthread_mutex_unlock(&queue->lock);
    uv_async_send(&queue->async);
}

void wakeup_close(struct wakeup *wakeup) {
    struct wakeup_queue *queue = wakeup->queue;
    pthread_mutex_lock(&queue->lock);
    if (wakeup->is_pending)
        unlist(wakeup);
    pthread_mutex_unlock(&queue->lock);
    if (--queue->open_count == 0)
        uv_unref((uv_handle_t *)&queue->async);
}
