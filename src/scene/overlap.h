/* Finds what two pictures of one scene still share when much has moved between them: a part of the
 * background, wherever a pan has taken it, or a patch of an object. Any thread. */
#pragma once

#include "base/field.h"

/* In blocks; the ends are exclusive. */
struct area {
    int left, top, right, bottom;
};

/* Whether the field's two frames share more, inside the area, than unrelated pictures do by chance. */
bool overlap_is_found(const struct field *field, struct area area);
