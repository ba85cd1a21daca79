/* Lets only as many cameras decode at once as there are cores. Otherwise, in an overload, hundreds of
 * decoders would starve the search, and then drop what they had decoded. Whoever has had the least time goes
 * first, so a small stream loses nothing to large ones. Any thread. */
#pragma once

#include <semaphore.h>
#include <sys/queue.h>

/* One for each decoder. Starts zeroed. */
struct turnstile_pass {
    LIST_ENTRY(turnstile_pass) link;
    sem_t admitted;
    double used, entered;
};

void turnstile_enter(struct turnstile_pass *pass);
void turnstile_leave(struct turnstile_pass *pass);
