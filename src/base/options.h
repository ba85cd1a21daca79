/* The options of a stream, declared once in a table that the flags, the protocol and --help all read. */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum search_method { METHOD_FULL };

enum { FULL_MAX_RANGE = 64 };

struct search_options {
    int method; /* enum search_method */
    int block;
    int range; /* 0 for the method's default */
};

struct stream_options {
    struct search_options search;
    int realtime;
    int loop;
};

#define STREAM_OPTIONS_DEFAULT ((struct stream_options){.search = {.method = METHOD_FULL, .block = 16}})

enum option_type { OPTION_SWITCH, OPTION_NUMBER, OPTION_WORD };

struct option_spec {
    const char *key; /* its flag has '-' for '_' */
    size_t offset;
    enum option_type type;
    int low, high;       /* of a number with no choices */
    const char *choices; /* separated by '|'; a word is stored as its position */
    const char *help;
};

extern const struct option_spec option_specs[];
extern const size_t option_spec_count;

/* Fails with -ENOENT for an unknown key and -EINVAL for a bad value, naming what is allowed. */
int options_set(struct stream_options *options, const char *key, const char *value, struct error *error);

int options_get(const struct stream_options *options, const struct option_spec *spec);

/* The word that a stored value of an OPTION_WORD stands for. It is `length` bytes, not terminated. */
const char *option_word(const struct option_spec *spec, int value, size_t *length);

/* The longest vector component looked for, with the default filled in. */
int search_range(const struct search_options *options);
