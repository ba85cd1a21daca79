/* An object that was learnt as background leaves a ghost where it stood: a patch that differs from the model,
 * though nothing is there. One thread at a time. */
#pragma once

#include "scene/background.h"

/* Makes ghosts background. Call it after background_compare(). `queue` has room for an entry for each block.
 */
void ghosts_absorb(struct background *background, int *queue);
