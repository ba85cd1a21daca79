/* Starts this program again as a worker. Any thread. */
#pragma once

#include "worker/process.h"

/* Returns its id, with its control socket and the pipe that it prints to; or a negative errno value. */
pid_t worker_spawn(const struct worker_launch *launch, int *control, int *output);
