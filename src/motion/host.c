/* The cpu and scalar backends: pictures in host memory, a frame to a thread. */
#include "motion/backend_ops.h"
#include "motion/filter_plan.h"
#include "motion/plan.h"
#include "motion/routines.h"

#include <libavutil/common.h>
#include <libavutil/cpu.h>
#include <stdio.h>
#include <string.h>

struct host_backend {
    struct backend base;
    const struct routines *routines;
};

struct host_searcher {
    struct searcher base;
    void *scratch;
    size_t scratch_bytes;

    /* The last job's current frame is often the next one's reference, and its levels are still in the
     * scratch. */
    struct built_levels {
        uint64_t load; /* or 0 */
        int top;
        const uint8_t *features;
    } built;
};

struct host_picture {
    struct picture base;
    uint8_t *pixels;
    void *samples; /* if it has a format */
    uint64_t load; /* a number that no other pixels have had */
};

static uint64_t next_load(void) {
    static _Atomic uint64_t count;
    return ++count;
}

static int host_open(struct backend *backend, struct error *error) {
    (void)error;
    struct host_backend *self = (struct host_backend *)backend;
    const struct routines *supported[MAX_ROUTINES];
    const int count = routines_list_supported(supported);
    self->routines = supported[backend->info.kind == BACKEND_CPU ? count - 1 : 0];
    backend->info.searchers = av_cpu_count();
    backend->info.batch = 1;
    backend->info.slowest_rate = self->routines == &scalar_routines ? 2e7 : 1e9;
    snprintf(backend->info.device, sizeof backend->info.device, "%s, %d threads", self->routines->name,
             backend->info.searchers);
    return 0;
}

static int host_picture_create(struct picture *picture, struct error *error) {
    struct host_picture *self = (struct host_picture *)picture;
    self->pixels = malloc((size_t)picture->width * (size_t)picture->height);
    self->samples = picture->format.planes ? malloc(samples_bytes(&picture->format)) : NULL;
    return self->pixels && (self->samples || !picture->format.planes) ? 0 : FAIL_NO_MEMORY(error);
}

static int host_picture_load_frame(struct picture *picture, const uint8_t *frame, ptrdiff_t stride,
                                   struct error *error) {
    (void)error;
    struct host_picture *self = (struct host_picture *)picture;
    struct unpack_plan plan =
        plan_unpack(&picture->format, (uintptr_t)frame, stride, (uintptr_t)self->samples);
    self->load = next_load();
    plan.luma = self->pixels;
    plan.luma_pitch = plan.luma_width = picture->width;
    ((const struct host_backend *)picture->backend)->routines->filter->unpack(&plan);
    return 0;
}

static int host_picture_load(struct picture *picture, const struct plane *luma, struct error *error) {
    (void)error;
    struct host_picture *self = (struct host_picture *)picture;
    self->load = next_load();
    plane_copy(luma, 0, 0, picture->width, picture->height, self->pixels, picture->width);
    return 0;
}

static int host_picture_read(const struct picture *picture, uint8_t *luma, struct error *error) {
    (void)error;
    memcpy(luma, ((const struct host_picture *)picture)->pixels,
           (size_t)picture->width * (size_t)picture->height);
    return 0;
}

static void host_picture_destroy(struct picture *picture) {
    free(((struct host_picture *)picture)->pixels);
    free(((struct host_picture *)picture)->samples);
}

static struct plane plane_of(const struct picture *picture) {
    const struct host_picture *self = (const struct host_picture *)picture;
    return (struct plane){self->pixels, picture->width, picture->width, picture->height};
}

static void flatten_border(const struct pyramid_level *level, int frame) {
    const int pitch = level->feature_pitch;
    const int inside = level->luma.width * FEATURE_BYTES;
    const int before = FEATURE_BORDER * (pitch + FEATURE_BYTES);
    uint8_t *origin = level->features[frame];
    memset(origin - before, FEATURE_FLAT, (size_t)before);
    for (int y = 0; y < level->luma.height; y++)
        memset(origin + y * pitch + inside, FEATURE_FLAT, (size_t)(pitch - inside));
    memset(origin + level->luma.height * pitch, FEATURE_FLAT,
           (size_t)FEATURE_BORDER * (size_t)(pitch - FEATURE_BYTES));
}

static int reserve_scratch(struct host_searcher *self, size_t bytes, struct error *error) {
    if (bytes <= self->scratch_bytes)
        return 0;
    free(self->scratch);
    self->built.load = 0;
    self->scratch = malloc(bytes);
    self->scratch_bytes = self->scratch ? bytes : 0;
    return self->scratch ? 0 : FAIL_NO_MEMORY(error);
}

static void build_levels(const struct routines *routines, const struct pyramid_plan *plan, int frame) {
    for (int i = 0; i <= plan->top; i++) {
        if (i)
            routines->halve(&plan->levels[i - 1].luma, &plan->levels[i], frame);
        flatten_border(&plan->levels[i], frame);
        routines->features(&plan->levels[i], frame);
    }
}

/* Both frames' levels have been built. */
static void search_levels(const struct routines *routines, const struct pyramid_plan *plan,
                          const struct search_options *options) {
    struct pyramid_step steps[PYRAMID_MAX_STEPS];
    for (int i = 0, count = plan_steps(steps, plan->top, pyramid_variant(options)); i < count; i++)
        for (int direction = 0; direction < steps[i].directions; direction++)
            routines->step(plan, &steps[i], direction);
}

static void exchange_levels(struct pyramid_plan *plan) {
    for (struct pyramid_level *level = plan->levels; level <= plan->levels + plan->top; level++) {
        FFSWAP(uint8_t *, level->features[FORWARD], level->features[BACKWARD]);
        FFSWAP(uint8_t *, level->halved[FORWARD], level->halved[BACKWARD]);
        if (level > plan->levels)
            FFSWAP(const uint8_t *, level->luma.pixels[FORWARD], level->luma.pixels[BACKWARD]);
    }
}

static uint64_t load_of(const struct picture *picture) {
    return ((const struct host_picture *)picture)->load;
}

static int search_pyramid(struct host_searcher *self, const struct routines *routines,
                          const struct luma_pair *luma, const struct search_job *job,
                          struct pyramid_plan *plan, struct error *error) {
    if (reserve_scratch(self, plan_pyramid(plan, luma, &job->options, 0), error) < 0)
        return -ENOMEM;
    plan_pyramid(plan, luma, &job->options, (uintptr_t)self->scratch);
    if (!self->built.load || self->built.load != load_of(job->reference) || self->built.top != plan->top)
        build_levels(routines, plan, BACKWARD);
    else if (self->built.features == plan->levels[0].features[FORWARD])
        exchange_levels(plan);
    build_levels(routines, plan, FORWARD);
    self->built = (struct built_levels){load_of(job->current), plan->top, plan->levels[0].features[FORWARD]};
    search_levels(routines, plan, &job->options);
    return 0;
}

/* One pyramid serves each reference in turn. */
static int run_filter(struct host_searcher *self, const struct search_job *job, struct error *error) {
    const struct routines *routines = ((const struct host_backend *)self->base.backend)->routines;
    const struct frame_format *format = &job->current->format;
    struct filter_job *filter = job->filter;
    uintptr_t samples[1 + FILTER_MAX_REFERENCES];
    for (int i = 0; i <= filter->reference_count; i++)
        samples[i] =
            (uintptr_t)((const struct host_picture *)(i ? filter->references[i - 1] : job->current))->samples;
    struct luma_pair luma = {{plane_of(job->current).data}, format->width, format->width, format->height};
    struct pyramid_plan pyramid;
    struct filter_plan plan;
    const size_t search_bytes = plan_pyramid(&pyramid, &luma, &FILTER_SEARCH, 0);
    if (reserve_scratch(self,
                        search_bytes + plan_filter(&plan, format, samples, filter->reference_count, 0, 0),
                        error) < 0)
        return -ENOMEM;
    plan_filter(&plan, format, samples, filter->reference_count, (uintptr_t)filter->output,
                (uintptr_t)self->scratch + search_bytes);
    self->built.load = 0;
    plan.strength = filter->strength;
    plan.tolerance = filter->tolerance;
    for (int i = 0; i < filter->reference_count; i++) {
        luma.pixels[BACKWARD] = plane_of(filter->references[i]).data;
        plan_pyramid(&pyramid, &luma, &FILTER_SEARCH, (uintptr_t)self->scratch);
        if (!i)
            build_levels(routines, &pyramid, FORWARD);
        build_levels(routines, &pyramid, BACKWARD);
        search_levels(routines, &pyramid, &FILTER_SEARCH);
        plan.vectors[i] = filter->ignores_motion ? NULL : pyramid.levels[0].grids[FORWARD].vectors[0];
        routines->filter->predict(&plan, i);
    }
    routines->filter->filter(&plan);
    filter->findings = *plan.findings;
    return 0;
}

static int run_job(struct host_searcher *self, const struct search_job *job, struct error *error) {
    const struct routines *routines = ((const struct host_backend *)self->base.backend)->routines;
    const struct search_options *options = &job->options;
    struct plane current = plane_of(job->current);
    struct plane reference = plane_of(job->reference);
    struct luma_pair luma = {{current.data, reference.data}, current.width, current.width, current.height};
    struct pyramid_plan pyramid;
    if (search_is_guided(options, &job->guide)) {
        const struct guided_plan guided = plan_guided(&luma, options, &job->guide, job->results);
        routines->guided_search(&guided);
    } else if (options->method == METHOD_FULL) {
        routines->full_search(&(struct full_search){&current, &reference, options->block,
                                                    search_range(options, luma.width, luma.height),
                                                    options->lambda, job->results});
    } else if (search_pyramid(self, routines, &luma, job, &pyramid, error) < 0) {
        return -ENOMEM;
    }
    for (int i = 0; i < search_field_count(options); i++) {
        const struct finish_plan finish = plan_finish(
            &luma, options, &job->guide, options->method == METHOD_FULL ? NULL : &pyramid, job->results, i);
        routines->finish(&finish);
    }
    return 0;
}

static int host_run(struct searcher *searcher, struct search_job *const *jobs, int count,
                    struct error *error) {
    int status = 0;
    for (int i = 0; status == 0 && i < count; i++)
        status = (jobs[i]->filter ? run_filter : run_job)((struct host_searcher *)searcher, jobs[i], error);
    return status;
}

static void host_searcher_destroy(struct searcher *searcher) {
    free(((struct host_searcher *)searcher)->scratch);
}

const struct backend_ops host_backend_ops = {
    .backend_size = sizeof(struct host_backend),
    .picture_size = sizeof(struct host_picture),
    .searcher_size = sizeof(struct host_searcher),
    .open = host_open,
    .picture_create = host_picture_create,
    .picture_load = host_picture_load,
    .picture_load_frame = host_picture_load_frame,
    .picture_read = host_picture_read,
    .picture_destroy = host_picture_destroy,
    .searcher_run = host_run,
    .searcher_destroy = host_searcher_destroy,
};
