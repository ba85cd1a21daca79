/* Joins an object to an older one that it has turned out to be a part of. One thread at a time. */
#pragma once

#include "scene/evidence.h"
#include "scene/object.h"

/* Call it for each picture. `touched` is the oldest of the `count` older objects that it touches, or NOBODY.
 * Returns the one that has taken it in, or NOBODY. */
int merging_try(struct object *object, struct object *older, int count, int touched,
                const struct evidence *evidence);
