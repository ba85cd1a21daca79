#include "options/changes.h"

#include "options/options.h"

#include <string.h>
#include <strings.h>

/* A zone that is removed takes its rules with it. */
static void drop_rules(json_t *options, const char *zone) {
    const char *key = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(options, next, key,
                             value) if (!strncmp(key, zone, strlen(zone)) && key[strlen(zone)] == '.')
        json_object_del(options, key);
}

json_t *changes_merge(json_t *stored, json_t *changes) {
    json_t *merged = stored ? json_copy(stored) : json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(changes, key, value) {
        if (json_is_null(value))
            continue;
        if (strchr(key, '.') && json_is_string(value) && !strcasecmp(json_string_value(value), NO_POLYGON))
            drop_rules(merged, key);
        json_object_del(merged, key);
        if (json_object_set(merged, key, value) < 0) {
            json_decref(merged);
            return NULL;
        }
    }
    return merged;
}
