/* Lets only as many cameras decode at once as there are cores. Otherwise, in an overload, hundreds of
 * decoders would starve the search, and then drop what they had decoded. Whoever has had the least time goes
 * first, so a small stream loses nothing to large ones. Any thread. */
#pragma once

#include <semaphore.h>
#include <sys/queue.h>

/* One for each decoder. Starts zeroed. */
struct decode_turn {
    LIST_ENTRY(decode_turn) link;
    sem_t admitted;
    double used, entered;
};

void decode_scheduler_enter(struct decode_turn *pass);
void decode_scheduler_leave(struct decode_turn *pass);
