#include "options/nearest.h"

#include "base/integer.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST = 40 };

static int edits_between(const char *typed, const char *known) {
    int length = (int)strnlen(typed, LONGEST);
    int row[LONGEST + 1];
    for (int i = 0; i <= length; i++)
        row[i] = i;
    for (; *known; known++) {
        int diagonal = row[0]++;
        for (int i = 1; i <= length; i++) {
            int replaced = diagonal + (tolower((unsigned char)typed[i - 1]) != *known);
            diagonal = row[i];
            row[i] = min_int(replaced, min_int(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

void nearest_consider(struct nearest *nearest, const char *known) {
    /* A word cut short, or with a tail added, is nearer than its count of edits says. */
    bool contained =
        *nearest->typed && (strcasestr(known, nearest->typed) || strcasestr(nearest->typed, known));
    int edits = min_int(edits_between(nearest->typed, known), contained ? 2 : LONGEST);
    if (!nearest->best || edits < nearest->edits) {
        nearest->best = known;
        nearest->edits = edits;
    }
}

int nearest_refuse(const struct nearest *nearest, const char *kind, struct error *error) {
    const char *typed = nearest->typed;
    size_t plain = strspn(typed, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
    if (typed[plain] || plain > LONGEST)
        error_format(error, "unknown %s", kind);
    else
        error_format(error, "unknown %s '%s'", kind, typed);
    if (nearest->edits <= max_int(2, (int)strnlen(typed, LONGEST) / 2))
        error_format(error, "%s; did you mean '%s'?", error->text, nearest->best);
    return -ENOENT;
}
