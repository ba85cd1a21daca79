/* Passes the log's lines on from a thread of its own, so that a reader who stalls holds nobody up. Lines for
 * which there is no room are dropped and counted. Any thread. */
#pragma once

#include <stdint.h>

/* Call it before any other thread is started. A log that goes to a file has no reader, and is left alone. */
void log_queue_start(void);

uint64_t log_queue_dropped(void);

/* Before the program ends. It waits for a moment at most. */
void log_queue_flush(void);
