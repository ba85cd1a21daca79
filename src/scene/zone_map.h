/* Which zones each block belongs to. Any thread. */
#pragma once

#include "base/field.h"
#include "options/zones.h"
#include "scene/box.h"

/* A block has a bit for each of its zones, and one for a further zone that is everywhere. A mask clears them
 * all. */
enum { EVERYWHERE = MAX_ZONES, BLOCK_IS_MASKED = 0 };

/* In pixels. After the last corner comes the first. */
struct point polygon_corner(const struct polygon *polygon, int i, const struct field *field);

/* Fills in an entry for each block of the field. */
void zone_map_draw(uint32_t *map, const struct scene_options *options, const struct field *field);
