/* The options of a stream, declared once in a table that the flags, the protocol and --help all read. */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum search_method { METHOD_FULL, METHOD_PYRAMID };
enum search_preset { PRESET_FAST, PRESET_BALANCED, PRESET_ACCURATE, PRESETS };

enum { FULL_MAX_RANGE = 64, PYRAMID_MAX_RANGE = 2048, DECIMAL_UNIT = 1000 };

struct search_options {
    int method; /* enum search_method */
    int block;
    int range, subpel; /* 0 for the method's default */
    int preset;        /* enum search_preset */
    int confidence;
};

struct stream_options {
    struct search_options search;
    int distance;
    int max_fps; /* a decimal; 0 for no cap */
    int realtime;
    int loop;
};

#define STREAM_OPTIONS_DEFAULT                                                                               \
    ((struct stream_options){.search = {.method = METHOD_PYRAMID, .block = 16, .preset = PRESET_BALANCED},   \
                             .distance = 1})

/* All are stored as ints; a decimal is multiplied by DECIMAL_UNIT. */
enum option_type { OPTION_SWITCH, OPTION_NUMBER, OPTION_DECIMAL, OPTION_WORD };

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

/* Call once all are set. Fails with -EINVAL for values that cannot go together. */
int options_check(const struct stream_options *options, struct error *error);

int options_get(const struct stream_options *options, const struct option_spec *spec);

/* The word that a stored value of an OPTION_WORD stands for. It is `length` bytes, not terminated. */
const char *option_word(const struct option_spec *spec, int value, size_t *length);

/* With the defaults filled in: the longest vector component looked for, and the steps in a pixel. */
int search_range(const struct search_options *options, int width, int height);
int search_subpel(const struct search_options *options);
