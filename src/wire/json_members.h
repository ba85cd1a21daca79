/* Reads the members of a JSON object, which may be NULL or lack them. Any thread. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* NULL unless it is a string. */
static inline const char *member_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static inline const char *member_text_or_empty(const json_t *object, const char *key) {
    const char *text = member_text(object, key);
    return text ? text : "";
}

static inline bool member_is(const json_t *object, const char *key, const char *text) {
    return !strcmp(member_text_or_empty(object, key), text);
}

/* 0 unless it is a whole number. */
static inline uint64_t member_number(const json_t *object, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(object, key));
}
