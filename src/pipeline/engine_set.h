/* An engine for each GPU that works, or one for the CPU. Starts zeroed. One thread. */
#pragma once

#include "pipeline/engine.h"

struct engine_set {
    struct engine *engines[MAX_GPUS];
    int count;
};

/* Logs the GPUs that it leaves out. Stop the set after a failure too. */
int engine_set_start(struct engine_set *set, enum backend_kind kind, struct error *error);

/* The engine of that GPU, or for ANY_GPU the one with the fewest streams. Without a GPU there is no choice.
 * `*engine` is set after a failure too. */
int engine_set_pick(const struct engine_set *set, int gpu, struct engine **engine, struct error *error);

static inline const struct backend_info *engine_set_backend(const struct engine_set *set, int place) {
    return backend_info(engine_backend(set->engines[place]));
}

/* Fails once a GPU can never be used again by this process. */
int engine_set_check(struct error *error);

void engine_set_stop(struct engine_set *set);
