/* Which zones each block belongs to. Any thread. */
#pragma once

#include "base/field.h"
#include "options/zones.h"

/* A bit for each zone, and none in a mask; or this. */
enum { BLOCK_IS_MASKED = 1 << MAX_ZONES };

/* Fills in an entry for each block of the field. */
void zone_map_draw(uint32_t *map, const struct scene_options *options, const struct field *field);
