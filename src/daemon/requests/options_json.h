/* Options as requests give them and `status` shows them. Any thread. */
#pragma once

#include "options/options.h"

#include <jansson.h>

/* What is not set is null, and what may be a secret is "***". */
json_t *options_to_json(const struct stream_options *options);

/* Lays `given`, an object or NULL, over the options. Fails as options_set() does. */
int options_from_json(struct stream_options *options, json_t *given, struct error *error);

/* The same, where only those of the search are known, and checked together. */
int search_options_from_json(struct search_options *options, json_t *given, struct error *error);
