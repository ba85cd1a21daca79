/* Lays out the temporal filter's memory, alike for every backend. It never touches that memory, which may be
 * a GPU's. Any thread. */
#pragma once

#include "base/frame_format.h"
#include "motion/rules/filter_plan.h"
#include "options/options.h"

/* Of the search that the filter follows. More accurate presets gain under 0.1 dB. */
#define FILTER_SEARCH                                                                                        \
    ((struct search_options){.method = METHOD_PYRAMID, .block = TILE, .preset = PRESET_FAST})

/* What a picture's samples take, with their borders. */
size_t samples_bytes(const struct frame_format *format);

/* `stride` is that of the luma in `frame`. The caller adds where the searched luma goes. */
struct unpack_plan plan_unpack(const struct frame_format *format, uintptr_t frame, ptrdiff_t stride,
                               uintptr_t samples);

/* `samples` are the current frame's, and then each reference's. The caller adds the vectors, the strength and
 * the tolerance. Returns the bytes of scratch that the plan uses; with a `scratch` of 0, only that figure is
 * of use. */
size_t plan_filter(struct filter_plan *plan, const struct frame_format *format, const uintptr_t *samples,
                   int references, uintptr_t output, uintptr_t scratch);
