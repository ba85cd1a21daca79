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

/* So that an entry which the backend leaves out is noticed. */
static void *poisoned(int count, size_t size) {
    void *memory = malloc((size_t)count * size);
    assert_non_null(memory);
    return memset(memory, 0xA5, (size_t)count * size);
}

void trials_run(struct backend *backend, const struct trial *trials, int count,
                struct field_planes *results) {
    struct picture *pictures[BACKEND_MAX_BATCH][2];
    struct search_job jobs[BACKEND_MAX_BATCH];
    struct search_job *batch[BACKEND_MAX_BATCH];
    for (int i = 0; i < count; i++) {
        pictures[i][0] = load(backend, &trials[i].current.plane);
        pictures[i][1] = load(backend, &trials[i].reference.plane);
        results[i].vectors = poisoned(trials[i].blocks, sizeof(struct vector));
        results[i].sad = poisoned(trials[i].blocks, sizeof(uint32_t));
        results[i].confidence = trials[i].options.confidence ? poisoned(trials[i].blocks, 1) : NULL;
        results[i].activity =
            trials[i].options.activity ? poisoned(trials[i].blocks, sizeof(uint32_t)) : NULL;
        results[i].appearance =
            trials[i].options.appearance ? poisoned(trials[i].blocks, sizeof(struct appearance)) : NULL;
        jobs[i] = (struct search_job){pictures[i][0], pictures[i][1], trials[i].options, results[i]};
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
