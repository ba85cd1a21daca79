#include "motion/cuda/batch.h"

#include "motion/backend.h"
#include "motion/cuda/bulk_copy.h"

#include <string.h>

/* A round takes as many jobs as fit the buffers, which are made at the start: allocating later would stall
 * every stream on the GPU. They grow only once a single job has been too large. With the half that reserving
 * adds, they hold any job of 1080p, or enough of 720p that, with the other searchers', they fill the GPU. */
static const size_t first_scratch_bytes = (size_t)48 << 20;
static const size_t first_result_bytes = (size_t)3 << 20;

/* More results than this would not stay in a core's cache until they are read. */
static const size_t bulk_bytes = (size_t)2 << 20;

/* Pyramids come last and are sorted by preset, so a round uploads only as much of this as it uses. */
struct plans {
    struct finish_plan finishes[BACKEND_MAX_BATCH];
    struct pyramid_plan pyramids[BACKEND_MAX_BATCH];
};

struct round {
    const struct device_job *jobs;
    int count;
    struct pinned_buffer *host_results;
    size_t scratch_bytes, word_bytes, result_bytes;
};

static size_t blocks_of(const struct device_job *job) {
    return blocks_in(job->luma.width, job->luma.height, job->options.block);
}

/* All jobs' planes of words come before any of bytes, so that there is no padding to download. */
struct cursor {
    uintptr_t words, bytes;
};

static struct cursor cursor_at(uintptr_t start, const struct round *round) {
    return (struct cursor){start, start + round->word_bytes};
}

static void *take(uintptr_t *next, size_t bytes) {
    *next += bytes;
    return pointer_to(*next - bytes);
}

static struct field_planes place_results(const struct device_job *job, struct cursor *next) {
    size_t blocks = blocks_of(job);
    struct field_planes planes = {0};
    planes.vectors = take(&next->words, blocks * sizeof *planes.vectors);
    planes.sad = take(&next->words, blocks * sizeof *planes.sad);
    if (job->options.activity)
        planes.activity = take(&next->words, blocks * sizeof *planes.activity);
    if (job->options.appearance)
        planes.appearance = take(&next->words, blocks * sizeof *planes.appearance);
    if (job->options.confidence)
        planes.confidence = take(&next->bytes, blocks);
    return planes;
}

static struct round next_round(const struct batch_runner *self, const struct device_job *jobs, int count,
                               struct pinned_buffer *host_results) {
    struct round round = {.jobs = jobs, .host_results = host_results};
    struct cursor results = {0};
    for (; round.count < count; round.count++) {
        const struct device_job *job = &jobs[round.count];
        struct pyramid_plan plan;
        size_t scratch = round.scratch_bytes;
        if (job->options.method == METHOD_PYRAMID)
            scratch += plan_pyramid(&plan, &job->luma, &job->options, 0);
        place_results(job, &results);
        if (round.count &&
            (scratch > self->scratch.size || results.words + results.bytes > host_results->size))
            break;
        round.scratch_bytes = scratch;
        round.word_bytes = results.words;
        round.result_bytes = results.words + results.bytes;
    }
    return round;
}

static int reserve(struct batch_runner *self, const struct round *round, struct error *error) {
    int status = gpu_buffer_reserve(&self->results, round->result_bytes, error);
    if (status == 0)
        status = pinned_buffer_reserve(round->host_results, round->result_bytes, error);
    if (status == 0)
        status = gpu_buffer_reserve(&self->scratch, round->scratch_bytes, error);
    if (status == 0)
        status = gpu_buffer_reserve(&self->plans, sizeof(struct plans), error);
    return status < 0 ? status : pinned_buffer_reserve(&self->host_plans, sizeof(struct plans), error);
}

int batch_runner_prepare(struct batch_runner *runner, struct error *error) {
    int status = 0;
    for (int i = 0; status == 0 && i < HOST_BUFFERS; i++) {
        const struct round round = {.host_results = &runner->host_results[i],
                                    .scratch_bytes = first_scratch_bytes,
                                    .result_bytes = first_result_bytes};
        status = reserve(runner, &round, error);
    }
    return status;
}

/* Returns the number of finishes, and in `starts` where each preset's pyramids begin and the last ends. */
static int make_plans(struct batch_runner *self, const struct device_job *jobs, int count, int *starts) {
    struct plans *plans = (struct plans *)self->host_plans.data;
    uintptr_t scratch = self->scratch.data;
    int finishes = 0;
    int pyramids = 0;
    for (int preset = 0; preset < PRESETS; preset++) {
        starts[preset] = pyramids;
        for (const struct device_job *job = jobs; job < jobs + count; job++) {
            if (job->options.preset != preset)
                continue;
            struct pyramid_plan *pyramid = NULL;
            if (job->options.method == METHOD_PYRAMID) {
                pyramid = &plans->pyramids[pyramids++];
                scratch += plan_pyramid(pyramid, &job->luma, &job->options, scratch);
            }
            struct finish_plan *finish = &plans->finishes[finishes];
            *finish = plan_finish(&job->luma, &job->options, pyramid, &job->result);
            finishes += finish_moves_vectors(finish) || finish_rates_blocks(finish);
        }
    }
    starts[PRESETS] = pyramids;
    return finishes;
}

static int queue_round(struct batch_runner *self, const struct round *round) {
    struct device_job jobs[BACKEND_MAX_BATCH];
    struct cursor results = cursor_at(self->results.data, round);
    for (int i = 0; i < round->count; i++) {
        jobs[i] = round->jobs[i];
        jobs[i].result = place_results(&jobs[i], &results);
    }
    int starts[PRESETS + 1];
    int finishes = make_plans(self, jobs, round->count, starts);
    const struct plans *plans = (const struct plans *)self->host_plans.data;
    struct launcher *launcher = &self->launcher;
    size_t offsets[PRESETS + 1];
    for (int i = 0; i <= PRESETS; i++)
        offsets[i] = offsetof(struct plans, pyramids) + (size_t)starts[i] * sizeof(struct pyramid_plan);

    int result = finishes ? cuda.upload(self->plans.data, plans, offsets[PRESETS], launcher->stream) : 0;
    if (!result)
        result = launch_full_search(launcher, jobs, round->count);
    for (int i = 0; !result && i < PRESETS; i++)
        result = launch_pyramids(launcher, plans->pyramids + starts[i], self->plans.data + offsets[i],
                                 starts[i + 1] - starts[i], (enum search_preset)i);
    if (!result)
        result = launch_finish(launcher, plans->finishes, self->plans.data, finishes);
    return result ? result
                  : cuda.download(round->host_results->data, self->results.data, round->result_bytes,
                                  launcher->stream);
}

static void hand_out(const struct round *round) {
    void *(*const copy)(void *, const void *, size_t) = round->result_bytes > bulk_bytes ? bulk_copy : memcpy;
    struct cursor results = cursor_at((uintptr_t)round->host_results->data, round);
    for (const struct device_job *job = round->jobs; job < round->jobs + round->count; job++) {
        struct field_planes from = place_results(job, &results);
        copy(job->result.vectors, from.vectors, blocks_of(job) * sizeof *from.vectors);
        copy(job->result.sad, from.sad, blocks_of(job) * sizeof *from.sad);
        if (from.confidence)
            copy(job->result.confidence, from.confidence, blocks_of(job));
        if (from.activity)
            copy(job->result.activity, from.activity, blocks_of(job) * sizeof *from.activity);
        if (from.appearance)
            copy(job->result.appearance, from.appearance, blocks_of(job) * sizeof *from.appearance);
    }
}

static int await_round(cuda_stream stream, bool eager) {
    int result = cuda.stream_query(stream);
    return result != CUDA_NOT_READY ? result : eager ? gpu_stream_spin(stream) : gpu_stream_poll(stream);
}

/* A round is handed out while the next is searched. */
int batch_run(struct batch_runner *runner, const struct device_job *jobs, int count, bool eager,
              struct error *error) {
    struct round searched = {.jobs = jobs, .host_results = runner->host_results};
    for (int done = 0, turn = 0; done < count; done += searched.count, turn++) {
        struct round round =
            next_round(runner, jobs + done, count - done, &runner->host_results[turn % HOST_BUFFERS]);
        int status = reserve(runner, &round, error);
        if (status < 0)
            return status;
        int result = queue_round(runner, &round);
        hand_out(&searched);
        /* Wait after a failure too: what was queued still reads the pictures. */
        int waited = await_round(runner->launcher.stream, eager);
        if (result || waited)
            return cuda_check(result ? result : waited, "the search failed on the GPU", error);
        searched = round;
    }
    hand_out(&searched);
    return 0;
}

void batch_runner_free(struct batch_runner *runner) {
    graph_cache_free(&runner->launcher.graphs);
    gpu_buffer_free(&runner->results);
    gpu_buffer_free(&runner->scratch);
    gpu_buffer_free(&runner->plans);
    for (int i = 0; i < HOST_BUFFERS; i++)
        pinned_buffer_free(&runner->host_results[i]);
    pinned_buffer_free(&runner->host_plans);
}
