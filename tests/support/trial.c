#include "support/trial.h"

#include "support/unit.h"

#include <string.h>

struct trial trial_create(uint64_t *random, int width, int height, struct search_options options) {
    struct trial trial = {.options = options,
                          .blocks = divide_up(width, options.block) * divide_up(height, options.block)};
    trial.current = image_create(random, width, height);
    trial.reference = image_create(random, width, height);
    return trial;
}

void trial_free(struct trial *trial) {
    image_free(&trial->current);
    image_free(&trial->reference);
    free((void *)trial->guide.predictors);
}

struct backend *trial_backend(enum backend_kind kind) {
    static struct backend *opened[BACKEND_SCALAR + 1];
    struct error error;
    if (opened[kind] || backend_open(kind, 0, &opened[kind], &error) == 0)
        return opened[kind];
    if (kind != BACKEND_CUDA || getenv("MVEC_REQUIRE_GPU"))
        fail_msg("%s", error.text);
    print_message("SKIPPED: %s\n", error.text);
    skip();
    return NULL;
}

static void expect_success(int status, const struct error *error) {
    if (status < 0)
        fail_msg("%s", error->text);
}

static struct picture *load(struct backend *backend, const struct plane *plane) {
    struct error error;
    struct picture *picture = NULL;
    expect_success(picture_create(backend, plane->width, plane->height, &picture, &error), &error);
    expect_success(picture_load(picture, plane, &error), &error);
    return picture;
}

/* Poisoned, so that an entry which the backend leaves out is noticed. */
static void prepare_results(const struct trial *trial, struct field_planes *results) {
    const struct plane *plane = &trial->current.plane;
    struct error error;
    expect_success(search_results_alloc(results, &trial->options, plane->width, plane->height, &error),
                   &error);
    for (int field = 0; field < search_field_count(&trial->options); field++) {
        const struct search_options own = search_field_options(&trial->options, field);
        for (int i = 0; i < FIELD_PLANES; i++)
            if (results[field].all[i])
                memset(results[field].all[i], 0xA5,
                       field_blocks_for(&own, plane->width, plane->height) * plane_entry_bytes(i));
    }
}

void trials_run(struct backend *backend, const struct trial *trials, int count,
                struct field_planes (*results)[MAX_JOB_FIELDS]) {
    struct picture *pictures[BACKEND_MAX_BATCH][2];
    struct search_job jobs[BACKEND_MAX_BATCH];
    struct search_job *batch[BACKEND_MAX_BATCH];
    for (int i = 0; i < count; i++) {
        pictures[i][0] = load(backend, &trials[i].current.plane);
        pictures[i][1] = load(backend, &trials[i].reference.plane);
        jobs[i] = (struct search_job){.current = pictures[i][0],
                                      .reference = pictures[i][1],
                                      .options = trials[i].options,
                                      .guide = trials[i].guide};
        prepare_results(&trials[i], jobs[i].results);
        memcpy(results[i], jobs[i].results, sizeof jobs[i].results);
        batch[i] = &jobs[i];
    }
    /* It is kept, as an engine's is, so that what one batch leaves behind meets the next. */
    static struct searcher *searchers[BACKEND_SCALAR + 1];
    struct searcher **searcher = &searchers[backend_info(backend)->kind];
    struct error error;
    if (!*searcher)
        expect_success(searcher_create(backend, searcher, &error), &error);
    expect_success(searcher_run(*searcher, batch, count, &error), &error);
    for (int i = 0; i < count; i++) {
        picture_destroy(pictures[i][0]);
        picture_destroy(pictures[i][1]);
    }
}
