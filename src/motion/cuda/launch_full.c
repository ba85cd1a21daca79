#include "kernels/cell_launch.h"
#include "kernels/full_search.h"
#include "motion/backend.h"
#include "motion/cuda/launch.h"

_Static_assert((int)BACKEND_MAX_BATCH <= (int)FULL_SEARCH_MAX_JOBS, "a batch must fit one launch");

struct launch {
    struct full_search_batch batch;
    int tiles, shared_bytes;
};

static void add_job(struct launch *launch, const struct device_job *job) {
    int block = job->options.block;
    int range = search_range(&job->options, job->luma.width, job->luma.height);
    int cols = divide_up(job->luma.width, block);
    int tile_cols = full_search_tile_cols(cols, block, range);
    int tiles_across = divide_up(cols, tile_cols);
    launch->batch.jobs[launch->batch.count++] = (struct full_search_job){
        .current = (uintptr_t)job->luma.pixels[FORWARD],
        .reference = (uintptr_t)job->luma.pixels[BACKWARD],
        .vectors = (uintptr_t)job->results->vectors,
        .sad = (uintptr_t)job->results->sad,
        .pitch = (uint32_t)job->luma.pitch,
        .first_tile = (uint32_t)launch->tiles,
        .width = (uint16_t)job->luma.width,
        .height = (uint16_t)job->luma.height,
        .range = (uint16_t)range,
        .lambda = (uint16_t)job->options.lambda,
        .tile_cols = (uint16_t)tile_cols,
        .tiles_across = (uint16_t)tiles_across,
    };
    launch->tiles += tiles_across * divide_up(job->luma.height, FULL_SEARCH_TILE_HEIGHT);
    launch->shared_bytes = max_int(launch->shared_bytes, full_search_shared_bytes(tile_cols, block, range));
}

static int launch_block_size(cuda_function kernel, int block, cuda_stream stream,
                             const struct device_job *jobs, int count) {
    struct launch launch = {0};
    for (const struct device_job *job = jobs; job < jobs + count; job++)
        if (job->options.method == METHOD_FULL && job->options.block == block &&
            !search_is_guided(&job->options, &job->guide))
            add_job(&launch, job);
    if (!launch.tiles)
        return 0;
    return cuda.launch(kernel, (unsigned)launch.tiles, 1, 1, FULL_SEARCH_THREADS, 1, 1,
                       (unsigned)launch.shared_bytes, stream, (void *[]){&launch.batch}, NULL);
}

int launch_full_search(const struct launcher *launcher, const struct device_job *jobs, int count) {
    int result = 0;
    for (int i = 0; !result && i < BLOCK_SIZES; i++)
        result = launch_block_size(launcher->kernels->full_search[i], 4 << i, launcher->stream, jobs, count);
    return result;
}

int launch_guided(const struct launcher *launcher, const struct guided_plan *plans, cuda_address copy,
                  int count) {
    int blocks = 0, trees = 0;
    for (const struct guided_plan *plan = plans; plan < plans + count; plan++) {
        int *most = plan->block == TREE_SIDE ? &trees : &blocks;
        *most = max_int(*most, plan->cols * plan->rows);
    }
    int result = 0;
    if (blocks)
        result =
            cuda.launch(launcher->kernels->guided_blocks, (unsigned)divide_up(blocks, CELL_THREADS / 32), 1,
                        (unsigned)count, CELL_THREADS, 1, 1, 0, launcher->stream, (void *[]){&copy}, NULL);
    if (!result && trees)
        result = cuda.launch(launcher->kernels->guided_trees, (unsigned)trees, 1, (unsigned)count,
                             TREE_THREADS, 1, 1, 0, launcher->stream, (void *[]){&copy}, NULL);
    return result;
}
