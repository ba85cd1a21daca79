/* The options of a stream, declared once in a table that the flags, the config file, the protocol and
 * --help all read. */
#pragma once

#include "base/error.h"
#include "base/log.h"
#include "options/nearest.h"
#include "options/zones.h"

#include <stdbool.h>
#include <stddef.h>

enum search_method { METHOD_FULL, METHOD_PYRAMID };
enum search_preset { PRESET_FAST, PRESET_BALANCED, PRESET_ACCURATE, PRESET_BEST, PRESETS };
enum transport { TRANSPORT_AUTO, TRANSPORT_TCP, TRANSPORT_UDP };
enum decoder_choice { DECODER_AUTO, DECODER_SOFTWARE, DECODER_NVDEC };

enum { MAX_GPUS = 16, ANY_GPU = -1 };
enum { FINGERPRINT_DIGITS = 64 };
enum { FULL_MAX_RANGE = 64, PYRAMID_MAX_RANGE = 2048, MAX_LAMBDA = 1000, DECIMAL_UNIT = 1000 };

struct search_options {
    int method; /* enum search_method */
    int block;
    int range, subpel; /* 0 for the method's default */
    int preset;        /* enum search_preset */
    int lambda;        /* the cost of a pixel of |dx| + |dy|, in units of SAD */
    int confidence, occlusion, activity;
    int is_block_given;
    int partitions;              /* with a block of 64: also search each of its PARTITION_SHAPES */
    int block_height;            /* of one of those fields, if it is not `block` */
    int appearance, all_corners; /* no user sets these; they are what a stream's scene needs */
};

/* Texts are padded with zeros, so that two sets of options can be compared as memory. */
struct input_options {
    int transport;          /* enum transport */
    int timeout, max_delay; /* decimals, in seconds */
    int start, end;         /* likewise; an `end` of 0 is the video's own */
    int reconnect, follow, tls_verify;
    int decoder;         /* enum decoder_choice */
    int decoder_threads; /* 0 for the default */
    char user[128], password[256], password_file[1024], password_credential[256], ca_file[1024];
    char tls_fingerprint[FINGERPRINT_DIGITS + 4]; /* in lower case, with no colons */
    char ffmpeg[4096];                            /* a JSON object of strings, or empty */
};

struct stream_options {
    struct search_options search;
    int distance;
    int max_fps; /* a decimal; 0 for no cap */
    int realtime;
    int loop;
    int gpu;
    int log_level; /* enum log_level */
    struct input_options input;
    struct scene_options scene;
};

#define STREAM_OPTIONS_DEFAULT                                                                               \
    ((struct stream_options){                                                                                \
        .search = {.method = METHOD_PYRAMID, .block = 16, .preset = PRESET_BALANCED},                        \
        .distance = 1,                                                                                       \
        .scene = {.rules = {.min_duration = 3 * DECIMAL_UNIT / 10, .quiet_time = 2 * DECIMAL_UNIT}},         \
        .gpu = ANY_GPU,                                                                                      \
        .log_level = LOG_LEVEL_INFO,                                                                         \
        .input = {.timeout = 5 * DECIMAL_UNIT, .max_delay = DECIMAL_UNIT, .reconnect = 1, .tls_verify = 1}})

/* The key FFMPEG_PREFIX + NAME sets one of FFmpeg's own options. */
#define FFMPEG_PREFIX "ffmpeg."

enum option_type {
    /* Stored as ints; a decimal is multiplied by DECIMAL_UNIT. */
    OPTION_SWITCH,
    OPTION_NUMBER,
    OPTION_DECIMAL,
    OPTION_WORD,
    /* Stored as text. */
    OPTION_TEXT,
    OPTION_PATH,
    OPTION_SECRET,
    OPTION_FFMPEG,
    /* Stored in the scene's options. */
    OPTION_ZONE,
    OPTION_MASK,
    OPTION_LINE,
};

struct option_spec {
    const char *key; /* its flag has '-' for '_' */
    size_t offset;
    enum option_type type;
    int low, high;       /* of a number with no choices; `high` is also the room for a text */
    const char *choices; /* separated by '|'; a word is stored as its position */
    const char *help;
};

extern const struct option_spec option_specs[];
extern const size_t option_spec_count;

static inline bool option_is_of_search(const struct option_spec *spec) {
    return spec->offset - offsetof(struct stream_options, search) < sizeof(struct search_options);
}

static inline bool option_is_rule(const struct option_spec *spec) {
    return spec->type < OPTION_TEXT &&
           spec->offset - offsetof(struct stream_options, scene.rules) < sizeof(struct event_rules);
}

/* Whether it stands for many keys, each with a name after a dot. */
static inline bool option_is_family(const struct option_spec *spec) {
    return spec->type >= OPTION_FFMPEG;
}

/* A key may be typed in any letter case, and with '-' for '_'. */
bool option_key_matches(const char *key, const char *typed);

/* Returns NULL if the key is unknown. */
const struct option_spec *option_find(const char *key);
void options_consider(struct nearest *nearest);

/* Fails with -ENOENT for an unknown key and -EINVAL for a bad value, naming what is allowed. */
int options_set(struct stream_options *options, const char *key, const char *value, struct error *error);

/* The same for a word KEY=VALUE. One that is not so may be a secret, so it is named only by its `place`. */
int options_set_pair(struct stream_options *options, const char *word, int place, struct error *error);

/* Call once all are set. Fails with -EINVAL for values that cannot go together. */
int options_check(const struct stream_options *options, struct error *error);

/* Objects are made of blocks, so where they matter, small frames get small blocks unless `block` is given. */
bool options_block_follows_frame(const struct stream_options *options);

int options_get(const struct stream_options *options, const struct option_spec *spec);
int options_get_rule(const struct event_rules *rules, const struct option_spec *spec);
const char *options_get_text(const struct stream_options *options, const struct option_spec *spec);

/* The word that a stored value of an OPTION_WORD stands for. It is `length` bytes, not terminated. */
const char *option_word(const struct option_spec *spec, int value, size_t *length);

/* With the defaults filled in: the longest vector component looked for, and the steps in a pixel. */
int search_range(const struct search_options *options, int width, int height);
int search_subpel(const struct search_options *options);

static inline bool search_is_dense(const struct search_options *options) {
    return options->block < 4;
}
