#include "daemon/streams/options_json.h"

#include "base/text.h"

#include <limits.h>

static json_t *number_to_json(const struct option_spec *spec, int value) {
    if (spec->type == OPTION_WORD) {
        size_t length = 0;
        const char *word = option_word(spec, value, &length);
        return json_stringn(word, length);
    }
    if (spec->type == OPTION_SWITCH)
        return json_boolean(value);
    if (spec->choices ? !value : value < spec->low)
        return json_null();
    return spec->type == OPTION_DECIMAL ? json_real((double)value / DECIMAL_UNIT) : json_integer(value);
}

static json_t *text_to_json(const struct option_spec *spec, const char *text) {
    if (!*text)
        return json_null();
    if (spec->type == OPTION_FFMPEG) {
        json_t *all = json_loads(text, 0, NULL);
        for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at))
            json_object_iter_set_new(all, at, json_string("***"));
        return all;
    }
    char printable[PATH_MAX];
    text_printable(printable, sizeof printable, spec->type == OPTION_SECRET ? "***" : text);
    return json_string(printable);
}

static json_t *polygon_to_json(const struct polygon *polygon) {
    json_t *corners = json_array();
    for (int i = 0; i < polygon->count; i++)
        json_array_append_new(corners, json_pack("[ff]", (double)polygon->corners[i][0] / POLYGON_UNIT,
                                                 (double)polygon->corners[i][1] / POLYGON_UNIT));
    return json_pack("{so}", "corners", corners);
}

static json_t *zones_to_json(const struct scene_options *scene) {
    json_t *all = json_object();
    for (int i = 0; i < scene->zone_count; i++) {
        const struct zone zone = zones_get(scene, i);
        json_t *each = polygon_to_json(&zone.polygon);
        for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count; spec++)
            if (option_is_rule(spec))
                json_object_set_new(each, spec->key,
                                    number_to_json(spec, options_get_rule(&zone.rules, spec)));
        json_object_set_new(all, zone.polygon.name, each);
    }
    return all;
}

static json_t *polygons_to_json(const struct polygon *polygons, int count) {
    json_t *all = json_object();
    for (int i = 0; i < count; i++)
        json_object_set_new(all, polygons[i].name, polygon_to_json(&polygons[i]));
    return all;
}

static json_t *option_to_json(const struct stream_options *options, const struct option_spec *spec) {
    if (spec->type == OPTION_ZONE)
        return zones_to_json(&options->scene);
    if (spec->type == OPTION_MASK)
        return polygons_to_json(options->scene.masks, options->scene.mask_count);
    if (spec->type == OPTION_LINE)
        return polygons_to_json(options->scene.lines, options->scene.line_count);
    return spec->type >= OPTION_TEXT ? text_to_json(spec, options_get_text(options, spec))
                                     : number_to_json(spec, options_get(options, spec));
}

json_t *options_to_json(const struct stream_options *options) {
    json_t *all = json_object();
    for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count; spec++)
        json_object_set_new(all, spec->key, option_to_json(options, spec));
    if (options_block_follows_frame(options))
        json_object_set_new(all, "block", json_null());
    return all;
}

int options_from_json(struct stream_options *options, json_t *given, struct error *error) {
    const char *key = NULL;
    json_t *value = NULL;
    int status = 0;
    json_object_foreach(given, key, value) {
        if (status == 0 && (json_is_array(value) || json_is_object(value)))
            status = FAIL(error, EINVAL, "the value of %.40s must be a string, a number, true or false", key);
        char written[32] = "";
        if (!json_is_string(value))
            json_dumpb(value, written, sizeof written - 1, JSON_ENCODE_ANY);
        if (status == 0 && !json_is_null(value))
            status =
                options_set(options, key, json_is_string(value) ? json_string_value(value) : written, error);
    }
    return status;
}

int stream_spec_from_json(struct stream_spec *spec, const struct stream_options *defaults, json_t *given,
                          struct error *error) {
    struct stream_options options = *defaults;
    const int status = options_from_json(&options, json_object_get(given, "options"), error);
    const int made = stream_spec_make(spec, json_string_value(json_object_get(given, "url")), &options,
                                      status < 0 ? &(struct error){0} : error);
    if (status < 0 || made < 0)
        return status < 0 ? status : made;
    return stream_spec_read_password(spec, error);
}

int search_options_from_json(struct search_options *options, json_t *given, struct error *error) {
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at)) {
        const struct option_spec *spec = option_find(json_object_iter_key(at));
        if (spec && !option_is_of_search(spec))
            return FAIL(error, ENOENT, "%s is an option of streams, and not of a search", spec->key);
    }
    struct stream_options all = {.search = *options};
    int status = options_from_json(&all, given, error);
    *options = all.search;
    return status < 0 ? status : options_check(&all, error);
}
