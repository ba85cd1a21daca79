/* Finds the known word that a mistyped one was meant to be. Any thread. */
#pragma once

#include "base/error.h"

/* Starts zeroed but for `typed`. */
struct nearest {
    const char *typed, *best;
    int edits;
};

void nearest_consider(struct nearest *nearest, const char *known);

/* Fails with -ENOENT, as in "unknown key 'blok'; did you mean 'block'?", if any is near. Text that does not
 * look like a key may be part of a password, and is not quoted. */
int nearest_refuse(const struct nearest *nearest, const char *kind, struct error *error);
