/* Holds each backend's temporal filter against the scalar one, on seeded random frames. */
#include "support/trial.h"
#include "support/unit.h"

#include <string.h>

enum { MOST_JOBS = 6, MOST_FRAMES = FILTER_MAX_REFERENCES + 1 };

/* The first frame is filtered against the others. */
struct shot {
    struct frame_format format;
    uint8_t *frames[MOST_FRAMES];
    struct filter_job job;
};

static void paint(uint64_t *random, const struct frame_format *format, const struct image *luma,
                  uint8_t *frame) {
    const int exposure = random_between(random, 0, 2) ? 256 : random_between(random, 180, 256);
    for (int plane = 0; plane < format->planes; plane++) {
        for (int y = 0; y < frame_plane_height(format, plane); y++) {
            const uint8_t *row = plane_row(&luma->plane, plane ? y << format->shift_y : y);
            for (int x = 0; x < frame_plane_width(format, plane); x++) {
                const int value = plane ? row[x << format->shift_x] / plane : row[x] * exposure / 256;
                if (format->sample_bytes == 1) {
                    *frame++ = (uint8_t)value;
                } else {
                    *frame++ = (uint8_t)(value << 2 | random_between(random, 0, 3));
                    *frame++ = (uint8_t)(value >> 6);
                }
            }
        }
    }
}

static struct shot random_shot(uint64_t *random, int width, int height) {
    static const char *const names[] = {"gray",     "yuv420p",     "yuv422p",     "yuv444p",
                                        "gray10le", "yuv420p10le", "yuv422p10le", "yuv444p10le"};
    struct shot shot = {.job.reference_count = random_between(
                            random, 0, random_between(random, 0, 4) ? 4 : FILTER_MAX_REFERENCES)};
    struct error error;
    assert_int_equal(
        frame_format_parse(names[random_between(random, 0, 7)], width, height, &shot.format, &error), 0);
    shot.job.strength = (float)random_between(random, 1, 16) / 4;
    shot.job.tolerance = random_between(random, 0, 3) ? 0 : (float)random_between(random, 1, 64) / 2;
    shot.job.ignores_motion = !random_between(random, 0, 7);
    struct image scene = image_create(random, width, height), view = image_create(random, width, height);
    image_fill(&scene, random,
               random_between(random, 0, 1) ? PATTERN_SMOOTH
                                            : (enum pattern)random_between(random, 0, PATTERNS - 1));
    const int noise = random_between(random, 0, 12);
    for (int i = 0; i <= shot.job.reference_count; i++) {
        const int dx = random_between(random, -9, 9), dy = random_between(random, -9, 9);
        image_fill_shifted(&view, &scene, dx, dy, random, noise);
        if (!random_between(random, 0, 7))
            image_fill(&view, random, PATTERN_SMOOTH);
        shot.frames[i] = malloc(frame_bytes(&shot.format));
        paint(random, &shot.format, &view, shot.frames[i]);
    }
    image_free(&scene);
    image_free(&view);
    return shot;
}

/* Runs them as one batch. The outputs are to be freed. */
static void filter(struct backend *backend, const struct shot *shots, int count, struct filter_job *done) {
    struct picture *pictures[MOST_JOBS][MOST_FRAMES] = {0};
    struct search_job jobs[MOST_JOBS], *batch[MOST_JOBS];
    struct error error;
    for (int i = 0; i < count; i++) {
        const struct frame_format *format = &shots[i].format;
        done[i] = shots[i].job;
        done[i].output = memset(malloc(frame_bytes(format)), 0xA5, frame_bytes(format));
        for (int n = 0; n <= done[i].reference_count; n++) {
            if (picture_create_with_format(backend, format, &pictures[i][n], &error) < 0 ||
                picture_load_frame(pictures[i][n], shots[i].frames[n], (ptrdiff_t)frame_row_bytes(format, 0),
                                   &error) < 0)
                fail_msg("%s", error.text);
            if (n)
                done[i].references[n - 1] = pictures[i][n];
        }
        jobs[i] = (struct search_job){.current = pictures[i][0], .filter = &done[i]};
        batch[i] = &jobs[i];
    }
    struct searcher *searcher = NULL;
    if (searcher_create(backend, &searcher, &error) < 0 || searcher_run(searcher, batch, count, &error) < 0)
        fail_msg("%s", error.text);
    searcher_destroy(searcher);
    for (int i = 0; i < count; i++)
        for (int n = 0; n < MOST_FRAMES; n++)
            picture_destroy(pictures[i][n]);
}

/* Frees the shots. Returns how many of them the filter has changed. */
static int compare(struct backend *tested, enum backend_kind standard, struct shot *shots, int count) {
    struct filter_job got[MOST_JOBS], wanted[MOST_JOBS];
    int changed = 0;
    filter(tested, shots, count, got);
    filter(trial_backend(standard), shots, count, wanted);
    for (int i = 0; i < count; i++) {
        const struct frame_format *format = &shots[i].format;
        assert_int_equal(got[i].findings.related, wanted[i].findings.related);
        assert_memory_equal(got[i].findings.temporal, wanted[i].findings.temporal,
                            sizeof(float) * (size_t)format->planes);
        assert_memory_equal(got[i].findings.spatial, wanted[i].findings.spatial,
                            sizeof(float) * (size_t)format->planes);
        for (size_t at = 0; at < frame_bytes(format); at++)
            if (got[i].output[at] != wanted[i].output[at])
                fail_msg("seed %llu, %dx%d, %d planes, %d references: byte %zu is %d and should be %d",
                         (unsigned long long)random_seed(), format->width, format->height, format->planes,
                         got[i].reference_count, at, got[i].output[at], wanted[i].output[at]);
        changed += memcmp(got[i].output, shots[i].frames[0], frame_bytes(format)) != 0;
        free(got[i].output);
        free(wanted[i].output);
        for (int n = 0; n < MOST_FRAMES; n++)
            free(shots[i].frames[n]);
    }
    return changed;
}

static void filter_matches_scalar(void **state) {
    struct backend *backend = backend_of(state);
    uint64_t random = random_seed();
    int changed = 0;
    for (int round = 0; round < 12; round++) {
        struct shot shots[MOST_JOBS];
        for (int i = 0; i < MOST_JOBS; i++) {
            const int width = random_between(&random, 1, i ? 200 : 9),
                      height = random_between(&random, 1, i == 1 ? 9 : 90);
            shots[i] = random_shot(&random, width, height);
        }
        changed += compare(backend, BACKEND_SCALAR, shots, MOST_JOBS);
    }
    assert_true(changed > 12);
}

TEST(large_frames_on_cuda_match_cpu) {
    struct backend *backend = trial_backend(BACKEND_CUDA);
    uint64_t random = random_seed();
    const int sizes[MOST_JOBS][2] = {{854, 480}, {1280, 720}, {1921, 1081},
                                     {32768, 3}, {3, 32768},  {3840, 2160}};
    struct shot shots[MOST_JOBS];
    for (int i = 0; i < MOST_JOBS; i++)
        shots[i] = random_shot(&random, sizes[i][0], sizes[i][1]);
    compare(backend, BACKEND_CPU, shots, MOST_JOBS);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON(CPU, filter_matches_scalar),
        ON(CUDA, filter_matches_scalar),
        cmocka_unit_test(large_frames_on_cuda_match_cpu),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
