/* In an overload, lets only about as many cameras decode at once as there are cores. Otherwise hundreds of
 * decoders would starve the search, and then drop what they had decoded. Whoever has had the least time goes
 * first, so a small stream loses nothing to large ones. A search on a GPU needs no such protection, as its
 * workers yield to it. Any thread. */
#pragma once

#include <semaphore.h>
#include <stdbool.h>

/* One for each decoder. Starts zeroed. */
struct decode_turn {
    struct decode_turn *children[2]; /* in a skew heap of those that wait */
    sem_t admitted;
    double used, entered;
};

/* Turns cost a round trip for each frame, so they are taken only for a while after a decoder has fallen
 * behind. */
void decode_scheduler_note_backlog(double seconds);
bool decode_scheduler_is_needed(void);

void decode_scheduler_enter(struct decode_turn *turn);
void decode_scheduler_leave(struct decode_turn *turn);
