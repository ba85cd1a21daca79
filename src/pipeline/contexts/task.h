/* One request to an encoder's context, and its outcome. Its maker owns it, and leaves it alone from
 * context_submit() until it is done or the context is destroyed. */
#pragma once

#include "motion/backend.h"

#include <stdatomic.h>
#include <sys/queue.h>

enum task_kind { TASK_OPEN, TASK_PUT, TASK_SEARCH, TASK_FILTER, TASK_CLOSE };

struct task_job {
    struct search_job job; /* first, so that it leads back here; the context fills in its pictures */
    struct task *task;
    int reference; /* a slot */
};

struct task {
    enum task_kind kind;
    int slot;

    /* Of a put: its top row is at `offset` in `pixels`, or with none in the context's shared memory. */
    const uint8_t *pixels;
    size_t offset;
    ptrdiff_t stride;

    /* Of a search. */
    struct search_guide guide; /* of all its jobs */
    struct task_job *jobs;
    int job_count;
    bool has_output; /* its result goes into the shared memory, at `offset` */

    /* Of a filter, which has one job, and its output at `offset`. */
    struct filter_job filter;
    int references[FILTER_MAX_REFERENCES]; /* slots */

    atomic_bool done;
    int status; /* -ENODATA if a slot is empty */
    struct error error;
    int descriptor; /* of an open's shared memory, or -1 */

    /* The context's own. */
    STAILQ_ENTRY(task) link;
    int taken, finished;
};

/* Returns NULL if memory is short. */
struct task *task_create(enum task_kind kind, int most_jobs);

/* Adds a job to a search, with room for its fields. */
int task_add_job(struct task *task, int reference, const struct search_options *options, int width,
                 int height, struct error *error);

/* One of the fields of a job, whose `frame` and `ref` are its slots. */
void task_describe(const struct task *task, int job, int index, int width, int height, struct field *field);

void task_destroy(struct task *task);
