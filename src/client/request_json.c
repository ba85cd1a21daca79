#include "client/request_json.h"

#include "client/failure.h"

#include <string.h>

static json_t *with(json_t *object, const char *key, size_t key_length, json_t *value) {
    if (json_object_setn_new(object, key, key_length, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *request_with(json_t *request, const char *key, json_t *value) {
    return with(request, key, strlen(key), value);
}

int request_set_options(json_t **request, const char *const *options) {
    if (!options)
        return 0;
    json_t *given = json_object();
    for (int i = 0; options[i]; i++) {
        const char *equals = strchr(options[i], '=');
        if (!equals) {
            json_decref(given);
            json_decref(*request);
            return FAIL(local_failure(), EINVAL, "option %d is not KEY=VALUE", i + 1);
        }
        given = with(given, options[i], (size_t)(equals - options[i]), json_string(equals + 1));
    }
    *request = request_with(*request, "options", given);
    return 0;
}
