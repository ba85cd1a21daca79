#include "daemon/options_json.h"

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

json_t *options_to_json(const struct stream_options *options) {
    json_t *all = json_object();
    for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count; spec++)
        json_object_set_new(all, spec->key,
                            spec->type >= OPTION_TEXT ? text_to_json(spec, options_get_text(options, spec))
                                                      : number_to_json(spec, options_get(options, spec)));
    return all;
}
