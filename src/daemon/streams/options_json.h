/* Options as requests give them and `status` shows them. Any thread. */
#pragma once

#include "pipeline/streams/stream_spec.h"

#include <jansson.h>

/* What is not set is null, and what may be a secret is "***". */
json_t *options_to_json(const struct stream_options *options);

/* Lays `given`, an object or NULL, over the options. Fails as options_set() does. */
int options_from_json(struct stream_options *options, json_t *given, struct error *error);

/* From an object with a "url", and any "options" to lay over the defaults. It reads the password. The spec
 * has the URL after a failure too. */
int stream_spec_from_json(struct stream_spec *spec, const struct stream_options *defaults, json_t *given,
                          struct error *error);

/* As options_from_json(), where only those of the search are known, and checked together. */
int search_options_from_json(struct search_options *options, json_t *given, struct error *error);
