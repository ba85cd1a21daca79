/* Writes the frames as a decoder will show them, although x265 gives them in the order in which it codes
 * them. */
#pragma once

#include "settings.h"

enum { MAX_REORDERED = X265_BFRAME_MAX + 2 };

/* Starts zeroed. */
struct reconstruction {
    uint8_t *waiting[MAX_REORDERED]; /* by number, modulo their count */
    int64_t written;
};

/* Returns -1 if memory is short. */
int reconstruction_add(struct reconstruction *reconstruction, const struct hevc_settings *settings,
                       const x265_picture *picture);

void reconstruction_free(struct reconstruction *reconstruction);
