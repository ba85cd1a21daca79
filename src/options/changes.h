/* Options as they are stored: a JSON object whose later keys override its earlier ones. Any thread. */
#pragma once

#include <jansson.h>

/* Returns a new object in which `changes` follow, less what they make needless; or NULL if memory is short.
 * `stored` may be NULL. */
json_t *changes_merge(json_t *stored, json_t *changes);
