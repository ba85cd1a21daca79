/* Whether a stream's masks leave anything of its zones. Any thread. */
#pragma once

#include "options/zones.h"

/* Fails with -EINVAL for a zone that could never have an event. It is for new streams: a stored one still
 * runs. */
int masking_check(const struct scene_options *options, struct error *error);
