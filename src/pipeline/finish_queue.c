#include "pipeline/finish_queue.h"

#include <pthread.h>
#include <stdlib.h>

enum { CAPACITY = 4 * BACKEND_MAX_BATCH };

struct searched_job {
    struct engine_feed *feed;
    struct search_job *job;
};

struct finish_queue {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct searched_job ring[CAPACITY];
    int first, count;
    bool stopping;

    int thread_count;
    pthread_t threads[];
};

static bool take(struct finish_queue *self, struct searched_job *taken) {
    pthread_mutex_lock(&self->lock);
    while (!self->count && !self->stopping)
        pthread_cond_wait(&self->wake, &self->lock);
    const bool found = self->count > 0;
    *taken = self->ring[self->first];
    self->first = (self->first + found) % CAPACITY;
    self->count -= found;
    pthread_mutex_unlock(&self->lock);
    return found;
}

static void *finish_jobs(void *queue) {
    pthread_setname_np(pthread_self(), "mvec-analyse");
    for (struct searched_job next; take(queue, &next);)
        next.feed->finish(next.feed, next.job, NULL);
    return NULL;
}

int finish_queue_start(int threads, struct finish_queue **queue, struct error *error) {
    struct finish_queue *self = calloc(1, sizeof *self + (size_t)threads * sizeof *self->threads);
    if (!self)
        return FAIL_NO_MEMORY(error);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->wake, NULL);
    for (; self->thread_count < threads; self->thread_count++) {
        if (pthread_create(&self->threads[self->thread_count], NULL, finish_jobs, self)) {
            finish_queue_stop(self);
            return FAIL(error, EAGAIN, "cannot start a thread: out of memory, or of threads");
        }
    }
    *queue = self;
    return 0;
}

bool finish_queue_offer(struct finish_queue *queue, struct engine_feed *feed, struct search_job *job) {
    pthread_mutex_lock(&queue->lock);
    const bool has_room = queue->count < CAPACITY;
    if (has_room)
        queue->ring[(queue->first + queue->count++) % CAPACITY] = (struct searched_job){feed, job};
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->wake);
    return has_room;
}

void finish_queue_stop(struct finish_queue *queue) {
    if (!queue)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    pthread_cond_broadcast(&queue->wake);
    pthread_mutex_unlock(&queue->lock);
    for (int i = 0; i < queue->thread_count; i++)
        pthread_join(queue->threads[i], NULL);
    pthread_cond_destroy(&queue->wake);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}
