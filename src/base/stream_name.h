/* What a stream may be called. Any thread. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <string.h>

enum { MAX_NAME_BYTES = 128 };

/* The message does not quote the name, which may be a misplaced URL with a password in it. */
static inline int stream_name_check(const char *name, struct error *error) {
    char printable[MAX_NAME_BYTES + 1];
    text_printable(printable, sizeof printable, name);
    if (!*name || strcmp(printable, name) != 0 || strpbrk(name, "/="))
        return FAIL(error, EINVAL,
                    "a stream's name is 1 to %d bytes of UTF-8, with no '/', '=' or control character",
                    MAX_NAME_BYTES);
    return 0;
}
