/* What clients do to one stream. The calls belong to the jobs of the reconciler's queue. All fail with
 * -ENOENT for an unknown stream, with -ENOKEY for an unknown option, and with -EINVAL. */
#pragma once

#include "daemon/streams/reconcile.h"

/* `options` is an object, or NULL. A temporary stream is not stored. It also fails as
 * stream_table_check_room() does. */
int stream_edit_add(struct reconciler *reconciler, const char *name, const char *url, json_t *options,
                    bool is_temporary, struct error *error);

int stream_edit_remove(struct reconciler *reconciler, const char *name, struct error *error);

/* Lays the options over the stream's own, and gives the result of `set`. */
int stream_edit_set(struct reconciler *reconciler, const char *name, json_t *options, json_t **result,
                    struct error *error);
