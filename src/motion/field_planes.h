/* Memory for the planes of a motion field that a search's options ask for. Any thread. */
#pragma once

#include "motion/rules/plan.h"
#include "options/options.h"

enum { MAX_JOB_FIELDS = PARTITION_SHAPES };

bool field_has_plane(const struct search_options *options, int plane);

/* Free them after a failure too. */
int field_planes_alloc(struct field_planes *planes, size_t blocks, const struct search_options *options,
                       struct error *error);
void field_planes_free(struct field_planes *planes);

size_t field_blocks_for(const struct search_options *options, int width, int height);

/* A search makes one field, or one for each shape of partition. Blocks of one or two pixels have no
 * appearance, so a search that is asked for both makes a second field, of larger blocks. */
int search_field_count(const struct search_options *options);
struct search_options search_field_options(const struct search_options *options, int field);

/* `results` has MAX_JOB_FIELDS entries, and starts zeroed. Free it after a failure too. */
int search_results_alloc(struct field_planes *results, const struct search_options *options, int width,
                         int height, struct error *error);
void search_results_free(struct field_planes *results);
size_t search_result_bytes(const struct search_options *options, int width, int height);

/* Fills in the field's size, grid and planes. */
void search_result_describe(const struct field_planes *results, const struct search_options *options,
                            int index, int width, int height, struct field *field);
