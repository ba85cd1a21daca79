/* Runs streams with no daemon, for `estimate` and `render`. */
#pragma once

#include "options/flags.h"
#include "pipeline/streams/stream.h"

#include <semaphore.h>

#define BACKEND_FLAG(value)                                                                                  \
    { "backend", BACKEND_CHOICES, "what searches (auto)", value }

/* Put it first in a struct of your own. A callback may be NULL. One that fails logs why, unless it is
 * on_picture, and that ends its input. */
struct local_run {
    int (*on_open)(struct local_run *run);
    int (*on_field)(struct local_run *run, const struct field *field);
    int (*on_event)(struct local_run *run, const struct event *event);
    int (*after_field)(struct local_run *run,
                       const struct stream *stream); /* its active events are then up to date */
    int (*on_close)(struct local_run *run);          /* follows each on_open() */
    /* As a stream's config has it, with the run as its context. */
    int (*on_picture)(void *run, uint64_t number, double clock, const struct source_frame *frame);
    bool prints;        /* on standard output, so progress must keep out of its way */
    bool interruptible; /* SIGINT and SIGTERM end it as if the inputs had */
    bool complete;      /* a callback sets this to stop early */
    int input;          /* which one a callback other than on_picture() is about */

    char *const *inputs;
    int input_count;
    struct stream_options options;
    struct stream_spec spec; /* of the input that was opened last, or at first of the first */
    enum backend_kind backend;
    sem_t news;
};

/* Takes the inputs and the options from a command line that has been parsed. Fails for wrong usage. */
int local_run_prepare(struct local_run *run, const struct command_line *line, const char *backend,
                      struct error *error);

/* Reads several inputs at a time. One that fails does not stop the others. Returns the exit status. */
int local_run(struct local_run *run);
