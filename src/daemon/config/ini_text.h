/* INI text as people type it: any line ends, indented lines, quoted values and comments. It knows nothing of
 * what the keys mean. The main thread. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum { INI_TEXT_LINE_BYTES = 8192 };

struct ini_visitor {
    int (*section)(struct ini_visitor *visitor, char *title, struct error *error);
    int (*setting)(struct ini_visitor *visitor, const char *key, const char *value, struct error *error);
    /* Whether what looks like a comment could be more of the value. `whole` has both, as they were typed. */
    bool (*is_doubtful)(struct ini_visitor *visitor, const char *key, const char *value, const char *comment,
                        const char *whole);
    int line; /* the one being visited, or that failed */
};

/* Stops at the first failure. No message quotes the text, which may hold passwords. */
int ini_text_visit(const char *text, struct ini_visitor *visitor, struct error *error);

/* Takes off the spaces around `text`, and then a pair of quotes, in place. */
char *ini_text_unquote(char *text);
