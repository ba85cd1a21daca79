/* Writes a frame's motion as the analysis that x265 would have saved in an earlier pass, which is the one way
 * to give it vectors. */
#pragma once

#include "motion.h"

#include <stdbool.h>
#include <x265.h>

/* The last two are controls: all is as with the daemon's vectors, but for the vectors. */
enum vector_source { VECTORS_DAEMON, VECTORS_NONE, VECTORS_ZERO, VECTORS_RANDOM };

struct analysis {
    x265_analysis_data constant;
    x265_analysis_inter_data inter;
    x265_analysis_intra_data intra;
    x265_weight_param weights[6];
    void *memory;
    int width, height; /* as x265 pads them */
    enum vector_source source;
    uint32_t random;
    uint32_t units; /* written so far for this frame */
};

/* Makes x265 take an analysis with each picture. */
void analysis_configure(x265_param *param);

/* `param` is as the open encoder has it. Returns -1 if memory is short. */
int analysis_open(struct analysis *analysis, const x265_param *param, int width, int height,
                  enum vector_source source);

/* `data` lasts until the next call. */
void analysis_describe(struct analysis *analysis, const struct frame_motion *motion, int64_t number,
                       bool keyframe, double qp, x265_analysis_data *data);

void analysis_close(struct analysis *analysis);
