/* A stream's options as `status` shows them. Any thread. */
#pragma once

#include "base/options.h"

#include <jansson.h>

/* What is not set is null, and what may be a secret is "***". */
json_t *options_to_json(const struct stream_options *options);
