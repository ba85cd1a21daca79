#include "base/options.h"

#include "base/integer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { FULL_DEFAULT_RANGE = 16, PYRAMID_LEAST_DEFAULT_RANGE = 32, PYRAMID_RANGES_IN_A_FRAME = 5 };

#define AT(member) offsetof(struct stream_options, member)

#define RANGE_RULE "range must be a whole number from 1 to %d with method full, or to %d with method pyramid"

const struct option_spec option_specs[] = {
    {"method", AT(search.method), OPTION_WORD, .choices = "full|pyramid",
     .help = "the lowest SAD, or the true motion (pyramid)"},
    {"block", AT(search.block), OPTION_NUMBER, .choices = "4|8|16|32", .help = "block size in pixels (16)"},
    {"range", AT(search.range), OPTION_NUMBER, .low = 1, .high = PYRAMID_MAX_RANGE,
     .help = "longest vector component, in pixels (full: 16; pyramid: 1/5 of the frame)"},
    {"subpel", AT(search.subpel), OPTION_NUMBER, .choices = "1|2|4",
     .help = "steps in a pixel (full: 1; pyramid: 4)"},
    {"preset", AT(search.preset), OPTION_WORD, .choices = "fast|balanced|accurate",
     .help = "the pyramid's trade of accuracy for speed (balanced)"},
    {"confidence", AT(search.confidence), OPTION_SWITCH, .help = "also rate each block's vector"},
    {"distance", AT(distance), OPTION_NUMBER, .low = 1, .high = 120,
     .help = "how many frames back the reference is (1)"},
    {"max_fps", AT(max_fps), OPTION_DECIMAL, .low = 1, .high = 1000 * DECIMAL_UNIT,
     .help = "analyse at most N frames in each second of video (all)"},
    {"realtime", AT(realtime), OPTION_SWITCH, .help = "play a file at its own frame rate, as a camera"},
    {"loop", AT(loop), OPTION_SWITCH, .help = "start a file again when it ends"},
};
const size_t option_spec_count = COUNT_OF(option_specs);

static int find_choice(const char *choices, const char *value) {
    for (int position = 0;; position++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(value) && !strncasecmp(choices, value, length))
            return position;
        if (!choices[length])
            return -1;
        choices += length + 1;
    }
}

/* No option takes a negative value, so -1 is a refusal. */
static int parse_value(const struct option_spec *spec, const char *value) {
    if (spec->type == OPTION_SWITCH)
        return find_choice("no|yes|false|true|off|on|0|1", value) % 2;
    if (spec->type == OPTION_WORD)
        return find_choice(spec->choices, value);
    char *end = NULL;
    if (spec->type == OPTION_DECIMAL) {
        double scaled = round(strtod(value, &end) * DECIMAL_UNIT);
        return !*end && scaled >= spec->low && scaled <= spec->high ? (int)scaled : -1;
    }
    long number = strtol(value, &end, 10);
    if (spec->choices)
        return find_choice(spec->choices, value) < 0 ? -1 : (int)number;
    return end == value || *end || number < spec->low || number > spec->high ? -1 : (int)number;
}

static int refuse_value(const struct option_spec *spec, const char *value, struct error *error) {
    if (spec->offset == AT(search.range))
        return FAIL(error, EINVAL, RANGE_RULE ", not '%.40s'", FULL_MAX_RANGE, PYRAMID_MAX_RANGE, value);
    if (spec->type == OPTION_DECIMAL)
        return FAIL(error, EINVAL, "%s must be a number from %g to %g, not '%.40s'", spec->key,
                    (double)spec->low / DECIMAL_UNIT, (double)spec->high / DECIMAL_UNIT, value);
    if (spec->type == OPTION_NUMBER && !spec->choices)
        return FAIL(error, EINVAL, "%s must be a whole number from %d to %d, not '%.40s'", spec->key,
                    spec->low, spec->high, value);
    return FAIL(error, EINVAL, "%s must be %s, not '%.40s'", spec->key,
                spec->choices ? spec->choices : "yes|no", value);
}

static int refuse_key(const char *key, struct error *error) {
    error_format(error, "unknown option '%.40s'; the options are", key);
    for (size_t i = 0; i < option_spec_count; i++)
        error_format(error, "%s%s %s", error->text, i ? "," : "", option_specs[i].key);
    return -ENOENT;
}

int options_set(struct stream_options *options, const char *key, const char *value, struct error *error) {
    for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count; spec++) {
        if (strcasecmp(spec->key, key) != 0)
            continue;
        int parsed = parse_value(spec, value);
        if (parsed < 0)
            return refuse_value(spec, value, error);
        memcpy((char *)options + spec->offset, &parsed, sizeof parsed);
        return 0;
    }
    return refuse_key(key, error);
}

int options_check(const struct stream_options *options, struct error *error) {
    if (options->search.method == METHOD_FULL && options->search.range > FULL_MAX_RANGE)
        return FAIL(error, EINVAL, RANGE_RULE ", not %d", FULL_MAX_RANGE, PYRAMID_MAX_RANGE,
                    options->search.range);
    return 0;
}

int options_get(const struct stream_options *options, const struct option_spec *spec) {
    int value = 0;
    memcpy(&value, (const char *)options + spec->offset, sizeof value);
    return value;
}

const char *option_word(const struct option_spec *spec, int value, size_t *length) {
    const char *word = spec->choices;
    while (value--)
        word += strcspn(word, "|") + 1;
    *length = strcspn(word, "|");
    return word;
}

int search_range(const struct search_options *options, int width, int height) {
    if (options->method == METHOD_FULL)
        return options->range ? options->range : FULL_DEFAULT_RANGE;
    int side = max_int(width, height);
    int range = options->range ? options->range
                               : max_int(PYRAMID_LEAST_DEFAULT_RANGE, side / PYRAMID_RANGES_IN_A_FRAME);
    return min_int(range, side); /* a longer vector would leave the frame */
}

int search_subpel(const struct search_options *options) {
    return options->subpel ? options->subpel : options->method == METHOD_FULL ? 1 : 4;
}
