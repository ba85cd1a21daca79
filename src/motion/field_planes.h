/* Memory for the planes of a motion field that a search's options ask for. Any thread. */
#pragma once

#include "base/field.h"
#include "options/options.h"

/* Free them after a failure too. */
int field_planes_alloc(struct field_planes *planes, size_t blocks, const struct search_options *options,
                       struct error *error);
void field_planes_free(struct field_planes *planes);

/* In all of those planes together. */
size_t field_bytes_per_block(const struct search_options *options);
