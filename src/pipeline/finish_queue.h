/* Threads that hand searched jobs back to their feeds. A stream then analyses its field, which on a GPU takes
 * several times as long as the search, and must not keep the GPU waiting. Any thread. */
#pragma once

#include "pipeline/engine.h"

struct finish_queue;

int finish_queue_start(int threads, struct finish_queue **queue, struct error *error);

/* Returns false if the queue is full, and the caller must finish the job itself. */
bool finish_queue_offer(struct finish_queue *queue, struct engine_feed *feed, struct search_job *job);

/* Finishes what is left first. The queue may be NULL. */
void finish_queue_stop(struct finish_queue *queue);
