/* An encoder's numbered slots of frames, and its searches among them. Tasks take effect in the order of
 * their submission, though searches run side by side and may be done in any order. A thread of its own does
 * all that could block. One calling thread. */
#pragma once

#include "pipeline/contexts/task.h"
#include "pipeline/engine.h"

struct context;

struct context_spec {
    int width, height, slots;
    struct frame_format format; /* with no planes, if the frames are only luma of 8 bits */
    size_t shared_bytes;
};

enum context_state { CONTEXT_OPENING, CONTEXT_OPEN, CONTEXT_CLOSING, CONTEXT_ENDED };

/* `opening` is done once the context is open, or has ended for want of memory. `on_change` says that a task
 * is done or that the context has ended. It runs on any thread, and must not call the context. */
int context_start(struct engine *engine, const struct context_spec *spec, struct task *opening,
                  void (*on_change)(void *owner), void *owner, struct context **context, struct error *error);

enum context_state context_state(const struct context *context);

/* The context must be open, and the task's slots and pixels within it. A close is done once all is freed. */
void context_submit(struct context *context, struct task *task);

/* Whether a request or its outcome is so near that the caller had better not sleep. `on_change` says when it
 * becomes so. */
bool context_is_expectant(const struct context *context);

/* Ends the context soon, and leaves its tasks undone. `reclaim` is for shared_memory_free(). */
void context_cancel(struct context *context, bool reclaim);

/* Once it has ended. */
void context_destroy(struct context *context);
