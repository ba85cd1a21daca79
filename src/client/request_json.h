/* Builds requests. One that cannot be built becomes NULL, and stays so. Any thread. */
#pragma once

#include <jansson.h>

/* Sets a key, consuming `value`. */
json_t *request_with(json_t *request, const char *key, json_t *value);

/* `options` is NULL, or "key=value" strings that end with NULL. If this fails, it frees the request. */
int request_set_options(json_t **request, const char *const *options);
