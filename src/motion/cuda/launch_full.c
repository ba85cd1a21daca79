#include "kernels/full_search.h"
#include "motion/backend.h"
#include "motion/cuda/launch.h"

_Static_assert((int)BACKEND_MAX_BATCH <= (int)FULL_SEARCH_MAX_JOBS, "a batch must fit one launch");

/* Mirrors the layout in search_tile(). */
static int shared_bytes(int tile_cols, int block, int range) {
    int width = tile_cols * block;
    int window_columns = (width + divide_up(range, 4) * 4 + range) / 4 * 4;
    int key_words = tile_cols * (FULL_SEARCH_TILE_HEIGHT / block) * (block == 32 ? 2 : 1);
    return 4 * (FULL_SEARCH_RANK_WORDS + width / 4 * FULL_SEARCH_TILE_STRIDE +
                window_columns * FULL_SEARCH_WINDOW_STRIDE + key_words);
}

/* The widest tile that fits, narrowed so that the frame's tiles are of about one width. */
static int choose_tile_cols(int cols, int block, int range) {
    int widest = 1;
    while (shared_bytes(widest + 1, block, range) <= FULL_SEARCH_SHARED_BYTES)
        widest++;
    return divide_up(cols, divide_up(cols, widest));
}

static int launch_block_size(cuda_function kernel, int block, cuda_stream stream,
                             const struct device_job *jobs, int count) {
    struct full_search_batch batch = {0};
    int tiles = 0;
    int shared = 0;
    for (const struct device_job *job = jobs; job < jobs + count; job++) {
        if (job->options.method != METHOD_FULL || job->options.block != block)
            continue;
        int range = search_range(&job->options, job->luma.width, job->luma.height);
        int cols = divide_up(job->luma.width, block);
        int tile_cols = choose_tile_cols(cols, block, range);
        int tiles_across = divide_up(cols, tile_cols);
        batch.jobs[batch.count++] = (struct full_search_job){
            .current = (uintptr_t)job->luma.pixels[FORWARD],
            .reference = (uintptr_t)job->luma.pixels[BACKWARD],
            .vectors = (uintptr_t)job->result.vectors,
            .sad = (uintptr_t)job->result.sad,
            .pitch = (uint32_t)job->luma.pitch,
            .first_tile = (uint32_t)tiles,
            .width = (uint16_t)job->luma.width,
            .height = (uint16_t)job->luma.height,
            .range = (uint16_t)range,
            .tile_cols = (uint16_t)tile_cols,
            .tiles_across = (uint16_t)tiles_across,
        };
        tiles += tiles_across * divide_up(job->luma.height, FULL_SEARCH_TILE_HEIGHT);
        shared = max_int(shared, shared_bytes(tile_cols, block, range));
    }
    if (!tiles)
        return 0;
    return cuda.launch(kernel, (unsigned)tiles, 1, 1, FULL_SEARCH_THREADS, 1, 1, (unsigned)shared, stream,
                       (void *[]){&batch}, NULL);
}

int launch_full_search(const struct launcher *launcher, const struct device_job *jobs, int count) {
    int result = 0;
    for (int i = 0; !result && i < BLOCK_SIZES; i++)
        result = launch_block_size(launcher->kernels->full_search[i], 4 << i, launcher->stream, jobs, count);
    return result;
}
