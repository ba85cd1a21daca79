#include "fuzz/targets.h"

#include "base/integer.h"

#include <jansson.h>
#include <string.h>

/* scripts/fuzz runs those that have seeds. */
static const struct {
    const char *name;
    fuzz_target *run;
} targets[] = {
    {"bitstream", fuzz_bitstream}, {"camera", fuzz_camera}, {"config", fuzz_config},
    {"fleet", fuzz_fleet},         {"jpeg", fuzz_jpeg},     {"options", fuzz_options},
    {"request", fuzz_request},     {"url", fuzz_url},       {"wire", fuzz_wire},
    {"worker", fuzz_worker},
};

fuzz_target *fuzz_target_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (!strcmp(targets[i].name, name))
            return targets[i].run;
    return NULL;
}

/* jansson is the judge of UTF-8, as the product's own cleaning relies on FFmpeg. */
void require_printable(const char *text, size_t size) {
    REQUIRE(strnlen(text, size) < size);
    json_t *string = json_string(text);
    REQUIRE(string);
    json_decref(string);
    for (const uint8_t *byte = (const uint8_t *)text; *byte; byte++)
        REQUIRE(*byte >= ' ' && *byte != 0x7f && (*byte != 0xc2 || byte[1] >= 0xa0));
}
