/* A worker process, which is the daemon's own program started with WORKER_FLAG. */
#pragma once

#define WORKER_FLAG "--worker"

/* The descriptors that it is started with, besides the standard ones. */
enum { WORKER_CONTROL_SOCKET = 3, WORKER_RULESET = 4, WORKER_INPUT = 5, WORKER_DESCRIPTORS };

/* The arguments after the flag are its GPU or -1, and the number of cores. It does not return. */
_Noreturn void worker_main(int argc, char **argv);
