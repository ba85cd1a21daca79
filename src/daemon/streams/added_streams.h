/* The streams that clients have added, as they asked for them, and the file that keeps them across a restart.
 * One thread at a time. */
#pragma once

#include "base/error.h"

#include <jansson.h>

struct added_streams {
    json_t *list;  /* of {"name", "url", "options"}; only read it */
    json_t *texts; /* by name: each entry as the file has it, so that saving only copies */
    char *path;    /* NULL if nothing is kept */
    char *directory_path;
    int directory; /* locked, so that two daemons cannot share it */
};

/* `directory` may be empty. A file that cannot be understood is an error, and is left alone. Close it after a
 * failure too. */
int added_streams_open(struct added_streams *added, const char *directory, struct error *error);

/* Returns NULL if there is none of that name. */
json_t *added_streams_find(const struct added_streams *added, const char *name);

/* Both change nothing if the file cannot be written. */
int added_streams_put(struct added_streams *added, json_t *entry, struct error *error);
int added_streams_drop(struct added_streams *added, const char *name, struct error *error);

void added_streams_close(struct added_streams *added);
