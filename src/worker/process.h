/* One worker, as the daemon sees it. A thread of its own starts it, logs what it prints, kills it if it
 * hangs, and collects it. Any thread. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct picture_ask;
struct worker_process;

struct worker_launch {
    int gpu;     /* counted from 0, or -1 */
    int ruleset; /* this and the next are descriptors, which stay the caller's; or -1 */
    int input;   /* the worker has it as standard input if it is 0, and otherwise as WORKER_INPUT */
};

/* How a worker came to its end. */
struct worker_end {
    uint64_t suspect; /* the stream that it crashed or hung in, or 0 */
    char cause[96];   /* as in "crashed with SIGSEGV" */
};

int worker_process_start(const struct worker_launch *launch, struct worker_process **process,
                         struct error *error);

pid_t worker_process_id(const struct worker_process *process);

/* Returns the daemon's end of a socket for that stream. */
int worker_process_add_stream(struct worker_process *process, uint64_t stream, struct error *error);

/* Returns a socket on which a picture of that stream will come. It does not block. */
int worker_process_ask_picture(struct worker_process *process, uint64_t stream, const struct picture_ask *ask,
                               struct error *error);

/* The first cause that is given stands. */
void worker_process_kill(struct worker_process *process, uint64_t suspect, const char *cause);

/* Whether it has ended, or is about to. */
bool worker_process_is_ending(struct worker_process *process);

/* Returns false if it still runs after that long. */
bool worker_process_await_end(struct worker_process *process, double seconds, struct worker_end *end);

/* Returns at once. Unless it is killed now, it ends with the daemon. */
void worker_process_release(struct worker_process *process, bool kills);

/* Whether the process is a worker, or was one a moment ago. */
bool worker_process_has_id(pid_t id);
