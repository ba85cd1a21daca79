/* libFuzzer's target for the options in requests. Changes that are merged, as they are stored, mean what they
 * meant one after another. The input is a URL, and then JSON objects of options, each ended by a zero. */
#include "daemon/streams/options_json.h"
#include "fuzz/input.h"
#include "fuzz/targets.h"
#include "options/changes.h"

enum { MAX_CHANGES = 8 };

/* Zones are compared by name, as one that is set again moves to the end. */
static void check_same(const struct stream_options *a, const struct stream_options *b) {
    json_t *one = options_to_json(a);
    json_t *other = options_to_json(b);
    REQUIRE(json_object_size(one) == option_spec_count && json_equal(one, other));
    REQUIRE(!strcmp(a->input.password, b->input.password) && !strcmp(a->input.ffmpeg, b->input.ffmpeg));
    json_decref(one);
    json_decref(other);
}

/* A refused change leaves both as they were. */
static bool apply(struct stream_options *options, json_t **stored, json_t *changes) {
    struct stream_options changed = *options;
    struct error error = {""};
    if (options_from_json(&changed, changes, &error) < 0) {
        REQUIRE(*error.text);
        return false;
    }
    json_t *before = json_deep_copy(*stored);
    json_t *merged = changes_merge(*stored, changes);
    REQUIRE(merged && json_equal(before, *stored));
    json_decref(before);
    json_decref(*stored);
    *stored = merged;
    *options = changed;
    return true;
}

/* It does not use stream_spec_from_json(), which would read a password_file. */
static bool check_spec(const char *url, const struct stream_options *options) {
    static struct stream_spec spec;
    struct error error = {""};
    const int status = stream_spec_make(&spec, url, options, &error);
    require_printable(spec.shown_url, sizeof spec.shown_url);
    REQUIRE(status == 0 ? !strcmp(spec.url, url) : status == -EINVAL && *error.text);
    for (int i = 0; status == 0 && i < zones_in_force(&spec.options.scene); i++) {
        const struct zone zone = zones_get(&spec.options.scene, i);
        require_printable(zone.polygon.name, sizeof zone.polygon.name);
        REQUIRE(polygon_double_area(&zone.polygon) > 0 && zone.rules.quiet_time > 0);
    }
    return status == 0;
}

bool fuzz_options(const uint8_t *data, size_t size) {
    struct input input = {data, size};
    char *url = input_text(&input);
    struct stream_options options = STREAM_OPTIONS_DEFAULT;
    json_t *stored = json_object();
    bool accepted = true;
    for (int i = 0; input.size && i < MAX_CHANGES; i++) {
        char *text = input_text(&input);
        json_t *changes = json_loads(text, 0, NULL);
        accepted &= json_is_object(changes) && apply(&options, &stored, changes);
        struct search_options search = STREAM_OPTIONS_DEFAULT.search;
        if (search_options_from_json(&search, changes, &(struct error){0}) == 0)
            REQUIRE(search.method != METHOD_FULL || search.range <= FULL_MAX_RANGE);
        json_decref(changes);
        free(text);
    }
    struct stream_options restored = STREAM_OPTIONS_DEFAULT;
    REQUIRE(options_from_json(&restored, stored, &(struct error){0}) == 0);
    check_same(&options, &restored);
    accepted &= check_spec(url, &options);
    json_decref(stored);
    free(url);
    return accepted;
}
