#include "analysis.h"

#include "decisions.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The sizes of coding units that the preset has, which are those of the two fields. */
    LARGE = 32,
    SMALL = 16,
    PARTITIONS = (LARGE / 4) * (LARGE / 4),
    /* x265's own numbers. */
    MODE_INTER = 1,
    FROM_LIST_0 = 1,
    CHROMA_AS_LUMA = 36,
    UNDECIDED = 0xFF,
    FULL_REUSE = 10,
};

void analysis_configure(x265_param *param) {
    /* Any name will do, as no file is read. It became an array in x265 4.1. */
#ifdef X265_MAX_STRING_SIZE
    strcpy(param->analysisLoad, "memory");
#else
    param->analysisLoad = "memory";
#endif
    param->bUseAnalysisFile = 0;
    param->analysisLoadReuseLevel = FULL_REUSE;
    /* x265 keeps our coding units, refines our vector and its own predictor, and still tries merging and
     * intra. */
    param->interRefine = 2;
    param->mvRefine = 2;
    param->bDisableLookahead = 1;
    param->maxCUSize = LARGE;
    param->minCUSize = SMALL;
    param->maxNumReferences = 1;
    param->bframes = 0;
    param->rc.cuTree = 0;
    param->bOpenGOP = 0;
}

/* x265 refuses an analysis that seems to have been saved under other parameters. */
static x265_analysis_validate saved_with(const x265_param *param, int width, int height) {
    return (x265_analysis_validate){
        .maxNumReferences = param->maxNumReferences,
        .analysisReuseLevel = FULL_REUSE,
        .sourceWidth = width,
        .sourceHeight = height,
        .keyframeMax = param->keyframeMax,
        .keyframeMin = param->keyframeMin,
        .bPyramid = param->bBPyramid,
        .maxCUSize = LARGE,
        .minCUSize = SMALL,
        .lookaheadDepth = param->lookaheadDepth,
    };
}

static void *take(uint8_t **next, size_t size, int value) {
    *next += size;
    return memset(*next - size, value, size);
}

int analysis_open(struct analysis *analysis, const x265_param *param, int width, int height,
                  enum vector_source source) {
    enum { BYTE_ARRAYS = 5 };
    const size_t trees = (size_t)((width + LARGE - 1) / LARGE) * (size_t)((height + LARGE - 1) / LARGE);
    const size_t most_units = trees * (LARGE / SMALL) * (LARGE / SMALL);
    uint8_t *next = malloc(most_units * (sizeof(x265_analysis_MV) + BYTE_ARRAYS) + trees * PARTITIONS);
    *analysis = (struct analysis){
        .constant = {.numCUsInFrame = (uint32_t)trees,
                     .numPartitions = PARTITIONS,
                     .wt = analysis->weights,
                     .interData = &analysis->inter,
                     .intraData = &analysis->intra,
                     .saveParam = saved_with(param, width, height)},
        .memory = next,
        .width = param->sourceWidth,
        .height = param->sourceHeight,
        .source = source,
    };
    if (!next)
        return -1;
    x265_analysis_inter_data *inter = &analysis->inter;
    x265_analysis_intra_data *intra = &analysis->intra;
    inter->mv[0] = take(&next, most_units * sizeof(x265_analysis_MV), 0);
    intra->depth = inter->depth = take(&next, most_units, 0);
    inter->modes = take(&next, most_units, MODE_INTER);
    inter->interDir = take(&next, most_units, FROM_LIST_0);
    intra->chromaModes = take(&next, most_units, CHROMA_AS_LUMA);
    /* One partition, no merging, the first predictor and the first reference. */
    inter->partSize = inter->mergeFlag = inter->mvpIdx[0] = take(&next, most_units, 0);
    inter->refIdx[0] = (int8_t *)inter->partSize;
    intra->partSizes = (char *)inter->partSize;
    intra->modes = take(&next, trees * PARTITIONS, UNDECIDED);
    return 0;
}

/* Within 64 pixels, in quarters. */
static int16_t random_component(struct analysis *self) {
    self->random = self->random * 1664525 + 1013904223;
    return (int16_t)((int)(self->random >> 23) - 256);
}

/* A unit outside the picture has an entry too. */
static void add_unit(struct analysis *self, const mvec_field *field, int col, int row) {
    mvec_vector vector = {0, 0};
    if (self->source == VECTORS_RANDOM) {
        vector.dx = random_component(self);
        vector.dy = random_component(self);
    } else if (self->source == VECTORS_DAEMON && col < field->cols && row < field->rows) {
        vector = mvec_field_vectors(field)[row * field->cols + col];
    }
    self->inter.depth[self->units] = field->block == SMALL;
    self->inter.mv[0][self->units++] = (x265_analysis_MV){.x = vector.dx, .y = vector.dy};
}

static void add_tree(struct analysis *self, const struct frame_motion *motion, int col, int row, double qp) {
    const bool straddles = (col + 1) * LARGE > self->width || (row + 1) * LARGE > self->height;
    if (!straddles && !should_split(motion, col, row, qp)) {
        add_unit(self, motion->large, col, row);
        return;
    }
    for (int i = 0; i < 4; i++)
        add_unit(self, motion->small, 2 * col + i % 2, 2 * row + i / 2);
}

void analysis_describe(struct analysis *analysis, const struct frame_motion *motion, int64_t number,
                       bool keyframe, double qp, x265_analysis_data *data) {
    /* Rate control expects the cost that x265's lookahead measures, on frames of half the size. */
    static const double lookahead_scale = 0.4;
    analysis->units = 0;
    for (int row = 0; row < motion->large->rows; row++)
        for (int col = 0; col < motion->large->cols; col++)
            add_tree(analysis, motion, col, row, qp);
    *data = analysis->constant;
    data->poc = (uint32_t)number;
    data->sliceType = keyframe ? X265_TYPE_IDR : X265_TYPE_P;
    data->lookahead.keyframe = keyframe;
    data->depthBytes = analysis->units;
    data->satdCost = (int64_t)(lookahead_scale * (double)residual_of(motion, keyframe));
}

void analysis_close(struct analysis *analysis) {
    free(analysis->memory);
    analysis->memory = NULL;
}
