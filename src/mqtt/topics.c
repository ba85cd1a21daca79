#include "mqtt/topics.h"

#include "base/integer.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <stdbool.h>
#include <string.h>

/* A broker closes the connection for a wildcard, or for a code point that Unicode says is no character. */
static bool starts_with_forbidden(const char *text) {
    const uint8_t *next = (const uint8_t *)text;
    int32_t code = 0;
    const bool is_valid = av_utf8_decode(&code, &next, next + strlen(text), 0) >= 0;
    return !is_valid || code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0xfdd0 && code <= 0xfdef) ||
           (code & 0xfffe) == 0xfffe || strchr("+#/%", *text);
}

static void append_level(AVBPrint *out, const char *name) {
    av_bprint_chars(out, '/', 1);
    for (bool is_escaped = false; *name; name++) {
        const bool continues_character = (*name & 0xc0) == 0x80;
        if (!continues_character)
            is_escaped = starts_with_forbidden(name);
        av_bprintf(out, is_escaped ? "%%%02X" : "%c", (uint8_t)*name);
    }
}

static void begin(AVBPrint *out, struct topic *topic, const struct topic_roots *roots) {
    av_bprint_init_for_buffer(out, topic->text, sizeof topic->text);
    av_bprintf(out, "mvecd");
    append_level(out, roots->name);
}

struct topic topic_of_machine(const struct topic_roots *roots, const char *rest) {
    struct topic topic;
    AVBPrint out;
    begin(&out, &topic, roots);
    av_bprintf(&out, "/%s", rest);
    return topic;
}

struct topic topic_of_camera(const struct topic_roots *roots, const char *camera, const char *part,
                             const char *place, const char *side) {
    struct topic topic;
    AVBPrint out;
    begin(&out, &topic, roots);
    av_bprintf(&out, "/cameras");
    append_level(&out, camera);
    av_bprintf(&out, "/%s", part);
    if (place)
        append_level(&out, place);
    if (side)
        append_level(&out, side);
    return topic;
}

struct topic topic_id(const char *first, const char *second, const char *third, const char *fourth) {
    struct topic id;
    AVBPrint out;
    av_bprint_init_for_buffer(&out, id.text, sizeof id.text);
    const char *const words[] = {first, second, third, fourth};
    for (size_t i = 0; i < COUNT_OF(words) && words[i]; i++) {
        av_bprint_chars(&out, '-', i > 0);
        for (const char *next = words[i]; *next; next++) {
            const bool is_plain = av_isdigit(*next) || (av_tolower(*next) >= 'a' && av_tolower(*next) <= 'z');
            av_bprintf(&out, is_plain ? "%c" : "_%02X", (uint8_t)*next);
        }
    }
    return id;
}

struct topic topic_of_config(const struct topic_roots *roots, const char *component, const char *id) {
    struct topic topic = {""};
    av_strlcatf(topic.text, sizeof topic.text, "%s/%s/%s/%s/config", roots->discovery, component,
                topic_id("mvecd", roots->name, NULL, NULL).text, id);
    return topic;
}

struct topic topic_of_greeting(const struct topic_roots *roots) {
    struct topic topic = {""};
    av_strlcatf(topic.text, sizeof topic.text, "%s/status", roots->discovery);
    return topic;
}
