#include "options/options.h"

#include "base/integer.h"
#include "base/text.h"
#include "options/password.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { FULL_DEFAULT_RANGE = 16, PYRAMID_LEAST_DEFAULT_RANGE = 96, PYRAMID_RANGES_IN_A_FRAME = 5 };
enum { MAX_RULE_PIXELS = 10000, MAX_VIDEO_SECONDS = 1000000 };

#define AT(member) offsetof(struct stream_options, member)
#define TEXT_AT(member, type) AT(input.member), type, .high = sizeof((struct input_options *)0)->member

#define RANGE_RULE "range must be a whole number from 1 to %d with method full, or to %d with method pyramid"

const struct option_spec option_specs[] = {
    {"method", AT(search.method), OPTION_WORD, .choices = "full|pyramid",
     .help = "the lowest SAD, or the true motion (pyramid)"},
    {"block", AT(search.block), OPTION_NUMBER, .choices = "1|2|4|8|16|32|64",
     .help = "block size in pixels (16; 8 for objects or lines below 720p)"},
    {"range", AT(search.range), OPTION_NUMBER, .low = 1, .high = PYRAMID_MAX_RANGE,
     .help = "longest vector component, in pixels (full: 16; pyramid: 1/5 of the frame)"},
    {"subpel", AT(search.subpel), OPTION_NUMBER, .choices = "1|2|4|8|16",
     .help = "steps in a pixel (full: 1; pyramid: 4; preset best: 16)"},
    {"preset", AT(search.preset), OPTION_WORD, .choices = "fast|balanced|accurate|best",
     .help = "the pyramid's trade of accuracy for speed (balanced)"},
    {"lambda", AT(search.lambda), OPTION_NUMBER, .low = 0, .high = MAX_LAMBDA,
     .help = "what each pixel of a vector's length adds to its SAD in the search (0)"},
    {"confidence", AT(search.confidence), OPTION_SWITCH, .help = "also rate each block's vector"},
    {"occlusion", AT(search.occlusion), OPTION_SWITCH,
     .help = "also mark the blocks that the reference does not show"},
    {"activity", AT(search.activity), OPTION_SWITCH, .help = "also measure each block's detail"},
    {"distance", AT(distance), OPTION_NUMBER, .low = 1, .high = 120,
     .help = "how many frames back the reference is (1)"},
    {"max_fps", AT(max_fps), OPTION_DECIMAL, .low = 1, .high = 1000 * DECIMAL_UNIT,
     .help = "analyse at most N frames in each second of video (all)"},
    {"start", AT(input.start), OPTION_DECIMAL, .low = 0, .high = MAX_VIDEO_SECONDS * DECIMAL_UNIT,
     .help = "begin so many seconds into the video (0)"},
    {"end", AT(input.end), OPTION_DECIMAL, .low = 1, .high = MAX_VIDEO_SECONDS * DECIMAL_UNIT,
     .help = "stop so many seconds into the video (at its end)"},
    {"mount", AT(scene.mount), OPTION_WORD, .choices = "fixed|moving",
     .help = "whether the camera may pan, or only shake (fixed)"},
    {"objects", AT(scene.objects), OPTION_SWITCH, .help = "also list the objects in each record"},
    {"zone", AT(scene.zones), OPTION_ZONE,
     .help = "where events count, as x,y fractions; as a key, zone.NAME (the whole frame)"},
    {"mask", AT(scene.masks), OPTION_MASK, .help = "where motion is ignored; as a key, mask.NAME"},
    {"line", AT(scene.lines), OPTION_LINE,
     .help = "count objects that cross between two x,y fractions; as a key, line.NAME"},
    {"anchor", AT(scene.rules.anchor), OPTION_WORD, .choices = "any|center|bottom",
     .help = "which part of an object must be in a zone (any)"},
    {"min_size", AT(scene.rules.min_size), OPTION_NUMBER, .low = 0, .high = MAX_RULE_PIXELS,
     .help = "the width or height in pixels that an object needs to start an event (0)"},
    {"min_speed", AT(scene.rules.min_speed), OPTION_NUMBER, .low = 0, .high = MAX_RULE_PIXELS,
     .help = "the speed in pixels a second that an object needs (0)"},
    {"min_travel", AT(scene.rules.min_travel), OPTION_NUMBER, .low = 1, .high = MAX_RULE_PIXELS,
     .help = "pixels that an object must move in one direction (10; more above 720p)"},
    {"min_duration", AT(scene.rules.min_duration), OPTION_DECIMAL, .low = 0, .high = 3600 * DECIMAL_UNIT,
     .help = "seconds that an object must keep moving (0.3)"},
    {"direction", AT(scene.rules.direction), OPTION_WORD, .choices = "any|right|down|left|up",
     .help = "the direction in which an object must move (any)"},
    {"quiet_time", AT(scene.rules.quiet_time), OPTION_DECIMAL, .low = DECIMAL_UNIT / 10,
     .high = 3600 * DECIMAL_UNIT, .help = "seconds without motion before an event ends (2)"},
    {"realtime", AT(realtime), OPTION_SWITCH, .help = "play a file at its own frame rate, as a camera"},
    {"loop", AT(loop), OPTION_SWITCH, .help = "start a file again when it ends"},
    {"follow", AT(input.follow), OPTION_SWITCH, .help = "read on as a file grows, until its writer stops"},
    {"user", TEXT_AT(user, OPTION_TEXT), .help = "log in to the camera with this name"},
    {"password", TEXT_AT(password, OPTION_SECRET), .help = "and this password, unescaped"},
    {"password_file", TEXT_AT(password_file, OPTION_PATH), .help = "or the password in this file"},
    {"password_credential", TEXT_AT(password_credential, OPTION_TEXT),
     .help = "or the one in this credential of systemd"},
    {"transport", AT(input.transport), OPTION_WORD, .choices = "auto|tcp|udp",
     .help = "how RTSP's video travels (auto: TCP if the camera offers it)"},
    {"timeout", AT(input.timeout), OPTION_DECIMAL, .low = DECIMAL_UNIT / 10, .high = 3600 * DECIMAL_UNIT,
     .help = "seconds without video before a connection is given up (5)"},
    {"reconnect", AT(input.reconnect), OPTION_SWITCH,
     .help = "keep trying a camera that is away (mvecd: yes; mvec estimate: no)"},
    {"max_delay", AT(input.max_delay), OPTION_DECIMAL, .low = DECIMAL_UNIT / 10, .high = 60 * DECIMAL_UNIT,
     .help = "seconds that live video may wait before it is skipped (1)"},
    {"tls_verify", AT(input.tls_verify), OPTION_SWITCH, .help = "check the server's certificate (yes)"},
    {"ca_file", TEXT_AT(ca_file, OPTION_PATH), .help = "trust these certificates, and not the system's"},
    {"tls_fingerprint", TEXT_AT(tls_fingerprint, OPTION_TEXT),
     .help = "trust only the RTSPS certificate that has this SHA-256 fingerprint"},
    {"ffmpeg", TEXT_AT(ffmpeg, OPTION_FFMPEG),
     .help = "one of FFmpeg's input options; as a key, ffmpeg.NAME"},
    {"decoder", AT(input.decoder), OPTION_WORD, .choices = "auto|software|nvdec",
     .help = "what decodes (auto)"},
    {"decoder_threads", AT(input.decoder_threads), OPTION_NUMBER, .low = 1, .high = 16,
     .help = "software threads, each of which holds a frame back (live: 1)"},
    {"gpu", AT(gpu), OPTION_NUMBER, .low = 0, .high = MAX_GPUS - 1,
     .help = "which GPU, from 0 (the least used)"},
    {"log_level", AT(log_level), OPTION_WORD, .choices = "error|warning|info|debug",
     .help = "how much is logged; debug adds FFmpeg's messages (info)"},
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
        return end != value && !*end && scaled >= spec->low && scaled <= spec->high ? (int)scaled : -1;
    }
    long number = strtol(value, &end, 10);
    if (spec->choices)
        return find_choice(spec->choices, value) < 0 ? -1 : (int)number;
    return end == value || *end || number < spec->low || number > spec->high ? -1 : (int)number;
}

static int refuse_value(const struct option_spec *spec, const char *value, struct error *error) {
    if (spec->offset == AT(search.range))
        return FAIL(error, EINVAL, RANGE_RULE ", not '%.*s'", FULL_MAX_RANGE, PYRAMID_MAX_RANGE,
                    text_quotable(value), value);
    if (spec->type == OPTION_DECIMAL)
        return FAIL(error, EINVAL, "%s must be a number from %g to %g, not '%.*s'", spec->key,
                    (double)spec->low / DECIMAL_UNIT, (double)spec->high / DECIMAL_UNIT, text_quotable(value),
                    value);
    if (spec->type == OPTION_NUMBER && !spec->choices)
        return FAIL(error, EINVAL, "%s must be a whole number from %d to %d, not '%.*s'", spec->key,
                    spec->low, spec->high, text_quotable(value), value);
    return FAIL(error, EINVAL, "%s must be %s, not '%.*s'", spec->key,
                spec->choices ? spec->choices : "yes|no", text_quotable(value), value);
}

bool option_key_matches(const char *key, const char *typed) {
    for (; *key; key++, typed++)
        if (*key != (*typed == '-' ? '_' : tolower((unsigned char)*typed)))
            return false;
    return !*typed;
}

/* An option for FFmpeg needs a name; a zone, mask or line that has none is called by its kind. */
static bool is_of_family(const struct option_spec *spec, const char *key) {
    const size_t length = strlen(spec->key);
    return !strncasecmp(key, spec->key, length) &&
           (key[length] == '.' || (!key[length] && spec->type != OPTION_FFMPEG));
}

const struct option_spec *option_find(const char *key) {
    for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count; spec++)
        if (option_is_family(spec) ? is_of_family(spec, key) : option_key_matches(spec->key, key))
            return spec;
    return NULL;
}

void options_consider(struct nearest *nearest) {
    for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count; spec++)
        nearest_consider(nearest, spec->type == OPTION_FFMPEG ? FFMPEG_PREFIX "NAME" : spec->key);
}

static int set_number(const struct option_spec *spec, const char *value, void *slot, struct error *error) {
    int parsed = parse_value(spec, value);
    if (parsed < 0)
        return refuse_value(spec, value, error);
    memcpy(slot, &parsed, sizeof parsed);
    return 0;
}

static int set_rule(struct event_rules *rules, const char *key, const char *value, struct error *error) {
    const struct option_spec *spec = option_find(key);
    if (spec && option_is_rule(spec))
        return set_number(spec, value, (char *)rules + spec->offset - AT(scene.rules), error);
    struct nearest nearest = {.typed = key};
    for (spec = option_specs; spec < option_specs + option_spec_count; spec++)
        if (option_is_rule(spec))
            nearest_consider(&nearest, spec->key);
    return nearest_refuse(&nearest, "key of a zone", error);
}

/* `key` is zone.NAME, zone.NAME.RULE, mask.NAME or line.NAME. */
static int set_polygon(struct scene_options *scene, const struct option_spec *spec, const char *key,
                       const char *value, struct error *error) {
    const char *named = strchr(key, '.') ? strchr(key, '.') + 1 : spec->key;
    const char *rule = spec->type == OPTION_ZONE ? strchr(named, '.') : NULL;
    const bool is_line = spec->type == OPTION_LINE;
    char name[ZONE_NAME_BYTES + 2];
    snprintf(name, sizeof name, "%.*s", (int)(rule ? rule - named : ZONE_NAME_BYTES + 1), named);
    if (!rule && !strcasecmp(value, NO_POLYGON)) {
        (spec->type == OPTION_ZONE ? zones_remove
         : is_line                 ? zones_remove_line
                                   : zones_remove_mask)(scene, name);
        return 0;
    }
    struct zone *zone = NULL;
    struct polygon *polygon = NULL;
    if ((spec->type == OPTION_ZONE
             ? zones_find(scene, name, &zone, error)
             : (is_line ? zones_find_line : zones_find_mask)(scene, name, &polygon, error)) < 0)
        return -EINVAL;
    if (zone && rule)
        return set_rule(&zone->rules, rule + 1, value, error);
    if ((is_line ? line_parse : polygon_parse)(zone ? &zone->polygon : polygon, value, error) < 0)
        return FAIL(error, EINVAL, "%s '%s': %s", spec->key, name, error->text);
    return 0;
}

static int set_text(struct stream_options *options, const struct option_spec *spec, const char *value,
                    struct error *error) {
    if (strlen(value) >= (size_t)spec->high)
        return FAIL(error, EINVAL, "%s can be at most %d bytes long", spec->key, spec->high - 1);
    /* Each way to give a password overrides a default that was given another way. */
    if (spec->offset == AT(input.password) || spec->offset == AT(input.password_file) ||
        spec->offset == AT(input.password_credential)) {
        memset(options->input.password, 0, sizeof options->input.password);
        memset(options->input.password_file, 0, sizeof options->input.password_file);
        memset(options->input.password_credential, 0, sizeof options->input.password_credential);
    }
    if (spec->offset == AT(input.password_credential) && password_check_credential(value, error) < 0)
        return -EINVAL;
    strncpy((char *)options + spec->offset, value, (size_t)spec->high);
    return 0;
}

/* Takes it as mvecd, openssl and browsers show it. */
static int set_fingerprint(struct stream_options *options, const struct option_spec *spec, const char *value,
                           struct error *error) {
    const char *text = strchr(value, '=') ? strchr(value, '=') + 1 : value;
    text += strncasecmp(text, "sha256:", strlen("sha256:")) ? 0 : strlen("sha256:");
    char digits[FINGERPRINT_DIGITS + 1] = "";
    size_t count = 0;
    for (; *text && (strchr(": ", *text) || (isxdigit((unsigned char)*text) && count < FINGERPRINT_DIGITS));
         text++)
        if (!strchr(": ", *text))
            digits[count++] = (char)tolower((unsigned char)*text);
    if (*value && (*text || count != FINGERPRINT_DIGITS))
        return FAIL(error, EINVAL,
                    "tls_fingerprint must be the %d hexadecimal digits of a SHA-256 fingerprint",
                    FINGERPRINT_DIGITS);
    return set_text(options, spec, digits, error);
}

static int set_for_ffmpeg(struct stream_options *options, const struct option_spec *spec, const char *name,
                          const char *value, struct error *error) {
    char *lower = strdup(name);
    for (char *letter = lower; letter && *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    json_t *all = *options->input.ffmpeg ? json_loads(options->input.ffmpeg, 0, NULL) : json_object();
    char *text = json_object_set_new(all, lower, json_string(value)) == 0
                     ? json_dumps(all, JSON_COMPACT | JSON_SORT_KEYS)
                     : NULL;
    int status = text ? set_text(options, spec, text, error)
                      : FAIL(error, EINVAL, "an option for FFmpeg must be UTF-8");
    free(text);
    json_decref(all);
    free(lower);
    return status;
}

int options_set(struct stream_options *options, const char *key, const char *value, struct error *error) {
    const struct option_spec *spec = option_find(key);
    if (!spec) {
        struct nearest nearest = {.typed = key};
        options_consider(&nearest);
        return nearest_refuse(&nearest, "option", error);
    }
    if (spec->type == OPTION_FFMPEG)
        return set_for_ffmpeg(options, spec, key + strlen(FFMPEG_PREFIX), value, error);
    if (option_is_family(spec))
        return set_polygon(&options->scene, spec, key, value, error);
    if (spec->offset == AT(input.tls_fingerprint))
        return set_fingerprint(options, spec, value, error);
    if (spec->type >= OPTION_TEXT)
        return set_text(options, spec, value, error);
    options->search.is_block_given |= spec->offset == AT(search.block);
    return set_number(spec, value, (char *)options + spec->offset, error);
}

int options_set_pair(struct stream_options *options, const char *word, int place, struct error *error) {
    const char *equals = strchr(word, '=');
    if (!equals)
        return FAIL(error, EINVAL, "option %d is not KEY=VALUE", place);
    char *key = strndup(word, (size_t)(equals - word));
    const int status = key ? options_set(options, key, equals + 1, error) : FAIL_NO_MEMORY(error);
    free(key);
    return status;
}

int options_check(const struct stream_options *options, struct error *error) {
    if (options->search.method == METHOD_FULL && options->search.range > FULL_MAX_RANGE)
        return FAIL(error, EINVAL, RANGE_RULE ", not %d", FULL_MAX_RANGE, PYRAMID_MAX_RANGE,
                    options->search.range);
    if (options->search.method == METHOD_FULL && search_is_dense(&options->search))
        return FAIL(error, EINVAL, "block %d needs method pyramid, as so few pixels match almost anywhere",
                    options->search.block);
    if (options->search.method == METHOD_FULL && options->search.occlusion)
        return FAIL(error, EINVAL, "occlusion needs method pyramid");
    if (options->input.end && options->input.end <= options->input.start)
        return FAIL(error, EINVAL, "end must be later than start");
    for (const struct zone *zone = options->scene.zones;
         zone < options->scene.zones + options->scene.zone_count; zone++)
        if (!zone->polygon.count)
            return FAIL(error, EINVAL, "zone '%s' has rules, but no corners", zone->polygon.name);
    return 0;
}

bool options_block_follows_frame(const struct stream_options *options) {
    return !options->search.is_block_given && (options->scene.objects || options->scene.line_count);
}

int options_get(const struct stream_options *options, const struct option_spec *spec) {
    int value = 0;
    memcpy(&value, (const char *)options + spec->offset, sizeof value);
    return value;
}

int options_get_rule(const struct event_rules *rules, const struct option_spec *spec) {
    int value = 0;
    memcpy(&value, (const char *)rules + spec->offset - AT(scene.rules), sizeof value);
    return value;
}

const char *options_get_text(const struct stream_options *options, const struct option_spec *spec) {
    return (const char *)options + spec->offset;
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
                               : clamp_int(side / PYRAMID_RANGES_IN_A_FRAME, PYRAMID_LEAST_DEFAULT_RANGE,
                                           PYRAMID_MAX_RANGE);
    return min_int(range, side); /* a longer vector would leave the frame */
}

int search_subpel(const struct search_options *options) {
    return options->subpel                  ? options->subpel
           : options->preset == PRESET_BEST ? 16
           : options->method == METHOD_FULL ? 1
                                            : 4;
}
