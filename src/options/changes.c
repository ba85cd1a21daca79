#include "options/changes.h"

#include "options/options.h"

#include <string.h>
#include <strings.h>

/* What a key sets. It has many spellings: "zone" is "Zone.zone", and "min-size" is "min_size". */
struct meaning {
    const struct option_spec *spec; /* NULL if it is unknown */
    const char *name;               /* within a family */
    size_t name_length;
    const char *rule; /* of a zone, or NULL */
};

static struct meaning meaning_of(const char *key) {
    struct meaning meaning = {.spec = option_find(key), .name = ""};
    if (!meaning.spec || !option_is_family(meaning.spec))
        return meaning;
    meaning.name = strchr(key, '.') ? strchr(key, '.') + 1 : meaning.spec->key;
    const char *dot = meaning.spec->type == OPTION_ZONE ? strchr(meaning.name, '.') : NULL;
    meaning.name_length = dot ? (size_t)(dot - meaning.name) : strlen(meaning.name);
    meaning.rule = dot ? dot + 1 : NULL;
    return meaning;
}

/* A zone that is removed takes its rules with it. */
static bool overrides(const struct meaning *later, bool removes, const struct meaning *earlier) {
    if (later->spec != earlier->spec || later->name_length != earlier->name_length ||
        (later->spec->type == OPTION_FFMPEG ? strncasecmp : strncmp)(later->name, earlier->name,
                                                                     later->name_length) != 0)
        return false;
    if (!later->rule)
        return removes || !earlier->rule;
    return earlier->rule && option_find(later->rule) &&
           option_find(later->rule) == option_find(earlier->rule);
}

static void drop_overridden(json_t *options, const char *key, const json_t *value) {
    const struct meaning later = meaning_of(key);
    const bool removes = json_is_string(value) && !strcasecmp(json_string_value(value), NO_POLYGON);
    json_object_del(options, key);
    for (void *at = json_object_iter(options), *next = NULL; later.spec && at; at = next) {
        next = json_object_iter_next(options, at);
        const struct meaning earlier = meaning_of(json_object_iter_key(at));
        if (overrides(&later, removes, &earlier))
            json_object_del(options, json_object_iter_key(at));
    }
}

json_t *changes_merge(json_t *stored, json_t *changes) {
    json_t *merged = stored ? json_copy(stored) : json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(changes, key, value) {
        if (json_is_null(value))
            continue;
        drop_overridden(merged, key, value);
        if (json_object_set(merged, key, value) < 0) {
            json_decref(merged);
            return NULL;
        }
    }
    return merged;
}
