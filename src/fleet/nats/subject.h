/* Streams' names as they stand in subjects and keys: one token, in which each byte but a letter, a digit, '-'
 * and '_' is written =XX. Any thread. */
#pragma once

#include "base/stream_name.h"
#include "fleet/settings.h"

struct subject {
    char text[3 * MAX_NAME_BYTES + FLEET_MAX_NAME_BYTES + 64];
};

/* KIND.TOKEN; or with no name, KIND alone. */
struct subject subject_key(const char *kind, const char *name);

/* The same after FLEET and a dot. */
struct subject subject_of(const struct fleet_settings *settings, const char *kind, const char *name);

/* The name that a subject's or key's last token stands for. Returns false if there is none. */
bool subject_name(const char *subject, char name[static MAX_NAME_BYTES + 1]);

/* The same for a key, if it is of that kind. */
bool subject_name_in_key(const char *key, const char *kind, char name[static MAX_NAME_BYTES + 1]);
