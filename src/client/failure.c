#include "client/failure.h"

#include "client/mvec.h"

static _Thread_local struct error last_error;
static _Thread_local char last_code[64];

struct error *local_failure(void) {
    last_code[0] = '\0';
    return &last_error;
}

void remote_failure(const json_t *refusal) {
    const char *code = json_string_value(json_object_get(refusal, "code"));
    const char *message = json_string_value(json_object_get(refusal, "message"));
    snprintf(last_code, sizeof last_code, "%s", code ? code : "");
    error_format(&last_error, "%s", message ? message : "the daemon gave no reason");
}

const char *mvec_error(void) {
    return last_error.text;
}

const char *mvec_error_code(void) {
    return last_code;
}
