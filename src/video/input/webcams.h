/* Loads libavdevice, which reads webcams. It brings some eighty other libraries, so programs do not link it.
 * Any thread. */
#pragma once

#include "base/error.h"

/* Makes FFmpeg's devices and their options known. Fails with -EINVAL if the library is missing. */
int webcams_load(struct error *error);
