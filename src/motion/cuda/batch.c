#include "motion/cuda/batch.h"

#include "base/bulk_copy.h"
#include "motion/backend.h"

#include <libavutil/common.h>
#include <string.h>

/* A round takes as many jobs as fit the buffers, which are made at the start: allocating later would stall
 * every stream on the GPU. They grow only once a single job has been too large. With the half that reserving
 * adds, they hold any job of 1080p, or eleven of 720p. Each round waits for the workers' turns on the GPU, so
 * one that has the memory for hundreds of cameras gets rounds that are three times as large. */
static const size_t least_scratch_bytes = (size_t)48 << 20, most_scratch_bytes = (size_t)144 << 20;
static const size_t memory_for_a_byte_of_scratch = 512;
static const size_t first_result_bytes = (size_t)3 << 20;

/* More results than this would not stay in a core's cache until they are read. */
static const size_t bulk_bytes = (size_t)2 << 20;

/* A round uploads only the entries that it uses. Pyramids are sorted by their variant. */
struct plans {
    struct finish_plan finishes[BACKEND_MAX_BATCH * MAX_JOB_FIELDS];
    struct guided_plan guided[BACKEND_MAX_BATCH];
    struct pyramid_plan pyramids[BACKEND_MAX_BATCH];
};

struct plan_counts {
    int finishes, guided;
    int starts[PYRAMID_VARIANTS + 1]; /* where each variant's pyramids begin, and the last ends */
};

struct round {
    const struct device_job *jobs;
    int count;
    struct pinned_buffer *host_results;
    size_t scratch_bytes, word_bytes, result_bytes;
};

static size_t plane_bytes(const struct device_job *job, int field, int plane) {
    const struct search_options own = search_field_options(&job->options, field);
    return field_has_plane(&own, plane)
               ? field_blocks_for(&own, job->luma.width, job->luma.height) * plane_entry_bytes(plane)
               : 0;
}

static size_t predictor_bytes(const struct device_job *job) {
    return job->guide.predictors
               ? blocks_in(job->luma.width, job->luma.height, job->options.block) * sizeof(struct vector)
               : 0;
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

static void place_results(const struct device_job *job, struct cursor *next, struct field_planes *placed) {
    for (int field = 0; field < search_field_count(&job->options); field++) {
        const struct search_options own = search_field_options(&job->options, field);
        const size_t blocks = field_blocks_for(&own, job->luma.width, job->luma.height);
        for (int i = 0; i < FIELD_PLANES; i++)
            placed[field].all[i] =
                field_has_plane(&own, i)
                    ? take(plane_entry_bytes(i) % sizeof(uint32_t) ? &next->bytes : &next->words,
                           blocks * plane_entry_bytes(i))
                    : NULL;
    }
}

static struct round next_round(const struct batch_runner *self, const struct device_job *jobs, int count,
                               struct pinned_buffer *host_results) {
    struct round round = {.jobs = jobs, .host_results = host_results};
    struct cursor results = {0};
    for (; round.count < count; round.count++) {
        const struct device_job *job = &jobs[round.count];
        struct pyramid_plan plan;
        struct field_planes placed[MAX_JOB_FIELDS];
        size_t scratch = round.scratch_bytes + align_up(predictor_bytes(job), SCRATCH_ALIGNMENT);
        if (job->options.method == METHOD_PYRAMID)
            scratch += plan_pyramid(&plan, &job->luma, &job->options, 0);
        place_results(job, &results, placed);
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

int batch_runner_prepare(struct batch_runner *runner, size_t free_bytes, struct error *error) {
    const size_t scratch_bytes =
        FFMIN(FFMAX(free_bytes / memory_for_a_byte_of_scratch, least_scratch_bytes), most_scratch_bytes);
    int status = 0;
    for (int i = 0; status == 0 && i < HOST_BUFFERS; i++) {
        const struct round round = {.host_results = &runner->host_results[i],
                                    .scratch_bytes = scratch_bytes,
                                    .result_bytes = first_result_bytes};
        status = reserve(runner, &round, error);
    }
    return status;
}

static struct plan_counts make_plans(struct batch_runner *self, const struct device_job *jobs, int count,
                                     uintptr_t scratch) {
    struct plans *plans = (struct plans *)self->host_plans.data;
    struct plan_counts counts = {0};
    int pyramids = 0;
    for (int variant = 0; variant < PYRAMID_VARIANTS; variant++) {
        for (const struct device_job *job = jobs; job < jobs + count; job++) {
            if (pyramid_variant(&job->options) != variant)
                continue;
            struct pyramid_plan *pyramid = NULL;
            if (job->options.method == METHOD_PYRAMID) {
                pyramid = &plans->pyramids[pyramids++];
                scratch += plan_pyramid(pyramid, &job->luma, &job->options, scratch);
            }
            if (search_is_guided(&job->options, &job->guide))
                plans->guided[counts.guided++] =
                    plan_guided(&job->luma, &job->options, &job->guide, job->results);
            for (int i = 0; i < search_field_count(&job->options); i++) {
                struct finish_plan *finish = &plans->finishes[counts.finishes];
                *finish = plan_finish(&job->luma, &job->options, &job->guide, pyramid, job->results, i);
                counts.finishes += finish_moves_vectors(finish) || finish_rates_blocks(finish);
            }
        }
        counts.starts[variant + 1] = pyramids;
    }
    return counts;
}

/* Where a plan's copy is on the device. */
static cuda_address copy_of(const struct batch_runner *self, const void *plan) {
    return self->plans.data + (size_t)((const uint8_t *)plan - self->host_plans.data);
}

static int upload_plans(const struct batch_runner *self, const void *first, int count, size_t size) {
    return count ? cuda.upload(copy_of(self, first), first, (size_t)count * size, self->launcher.stream) : 0;
}

static int queue_round(struct batch_runner *self, const struct round *round) {
    struct launcher *launcher = &self->launcher;
    struct device_job jobs[BACKEND_MAX_BATCH];
    struct cursor results = cursor_at(self->results.data, round);
    uintptr_t scratch = self->scratch.data;
    int result = 0;
    for (int i = 0; i < round->count; i++) {
        const struct device_job *job = &round->jobs[i];
        jobs[i] = *job;
        place_results(job, &results, jobs[i].results);
        if (!result && job->guide.predictors) {
            result = cuda.upload(scratch, job->guide.predictors, predictor_bytes(job), launcher->stream);
            jobs[i].guide.predictors = take(&scratch, align_up(predictor_bytes(job), SCRATCH_ALIGNMENT));
        }
    }
    const struct plan_counts counts = make_plans(self, jobs, round->count, scratch);
    const struct plans *plans = (const struct plans *)self->host_plans.data;
    if (!result)
        result = upload_plans(self, plans->finishes, counts.finishes, sizeof *plans->finishes);
    if (!result)
        result = upload_plans(self, plans->guided, counts.guided, sizeof *plans->guided);
    if (!result)
        result =
            upload_plans(self, plans->pyramids, counts.starts[PYRAMID_VARIANTS], sizeof *plans->pyramids);
    if (!result)
        result = launch_full_search(launcher, jobs, round->count);
    if (!result)
        result = launch_guided(launcher, plans->guided, copy_of(self, plans->guided), counts.guided);
    for (int i = 0; !result && i < PYRAMID_VARIANTS; i++) {
        const struct pyramid_plan *first = plans->pyramids + counts.starts[i];
        result = launch_pyramids(launcher, first, copy_of(self, first),
                                 counts.starts[i + 1] - counts.starts[i], i);
    }
    if (!result)
        result = launch_finish(launcher, plans->finishes, copy_of(self, plans->finishes), counts.finishes);
    return result ? result
                  : cuda.download(round->host_results->data, self->results.data, round->result_bytes,
                                  launcher->stream);
}

static void hand_out(const struct round *round) {
    void *(*const copy)(void *, const void *, size_t) = round->result_bytes > bulk_bytes ? bulk_copy : memcpy;
    struct cursor results = cursor_at((uintptr_t)round->host_results->data, round);
    for (const struct device_job *job = round->jobs; job < round->jobs + round->count; job++) {
        struct field_planes from[MAX_JOB_FIELDS] = {0};
        place_results(job, &results, from);
        for (int field = 0; field < search_field_count(&job->options); field++)
            for (int i = 0; i < FIELD_PLANES; i++)
                if (from[field].all[i])
                    copy(job->results[field].all[i], from[field].all[i], plane_bytes(job, field, i));
    }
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
        int waited = (eager ? gpu_stream_spin : gpu_stream_drain)(runner->launcher.stream);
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
