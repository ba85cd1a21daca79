#include "fleet/nats/subject.h"

#include <libavutil/avstring.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_plain(char byte) {
    const int lower = av_tolower(byte);
    return (lower >= 'a' && lower <= 'z') || av_isdigit(byte) || byte == '-' || byte == '_';
}

static void append_token(struct subject *self, const char *name) {
    char *out = self->text + strlen(self->text);
    *out++ = '.';
    for (const char *end = name + strnlen(name, MAX_NAME_BYTES); name < end; name++) {
        if (is_plain(*name))
            *out++ = *name;
        else
            out += snprintf(out, sizeof "=XX", "=%02X", (unsigned char)*name);
    }
    *out = '\0';
}

struct subject subject_key(const char *kind, const char *name) {
    struct subject key;
    snprintf(key.text, sizeof key.text, "%s", kind);
    if (name)
        append_token(&key, name);
    return key;
}

struct subject subject_of(const struct fleet_settings *settings, const char *kind, const char *name) {
    struct subject subject;
    snprintf(subject.text, sizeof subject.text, "%.*s.%s", FLEET_MAX_NAME_BYTES, settings->text[FLEET_NAME],
             kind);
    if (name)
        append_token(&subject, name);
    return subject;
}

bool subject_name(const char *subject, char name[static MAX_NAME_BYTES + 1]) {
    const char *dot = strrchr(subject, '.');
    int length = 0;
    for (const char *in = dot ? dot + 1 : ""; *in && length < MAX_NAME_BYTES; length++) {
        const bool escaped = *in == '=' && av_isxdigit(in[1]) && av_isxdigit(in[2]);
        name[length] = (char)(escaped ? strtol((char[]){in[1], in[2], '\0'}, NULL, 16) : *in);
        in += escaped ? 3 : 1;
    }
    name[length] = '\0';
    struct error unused;
    /* A name has one spelling, or two cameras could share it. */
    return dot && stream_name_check(name, &unused) == 0 && !strcmp(subject_key("", name).text, dot);
}

bool subject_name_in_key(const char *key, const char *kind, char name[static MAX_NAME_BYTES + 1]) {
    return av_strstart(key, kind, NULL) && strrchr(key, '.') == key + strlen(kind) && subject_name(key, name);
}
