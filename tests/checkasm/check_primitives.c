/* The primitives that the rules are written in. Each case is a batch of calls, as one is too short to time.
 */
#include "checkasm/checkasm.h"
#include "options/options.h"
#include "support/unit.h"

enum {
    CALLS = 256,
    MAX_FEATURE = 2 * FEATURE_FLAT - 1,
    MAX_COMPONENT = PYRAMID_MAX_RANGE * QUARTERS,
};

enum { FRACTIONAL, WHOLE, CONTRAST };

/* `side` x `side` features, of which the last ends the allocation. */
static struct image draw_features(struct run *run, int side, int pitch) {
    const int offset = draw(run, 0, 31, 0);
    const int size = (side - 1) * pitch + side * FEATURE_BYTES;
    uint8_t *memory = malloc((size_t)offset + (size_t)size);
    assert_non_null(memory);
    const int flat = draw(run, 0, MAX_FEATURE, 0);
    const bool is_flat = draw(run, 0, 1, 0);
    for (int i = 0; i < size; i++)
        memory[offset + i] = (uint8_t)(is_flat ? flat : draw(run, 0, MAX_FEATURE, i * 37 % MAX_FEATURE));
    return (struct image){{memory + offset, pitch, side * FEATURE_BYTES, side}, memory};
}

static void check_window(struct run *run) {
    const struct primitives *primitives = run->set->primitives;
    const int pitch = draw(run, (WINDOW + 1) * FEATURE_BYTES, 99, 64);
    struct image own = draw_features(run, WINDOW, pitch);
    struct image target = draw_features(run, WINDOW + (run->variant == FRACTIONAL), pitch);
    int sads[CALLS];
    timer_start(run);
    for (int i = 0; i < CALLS; i++)
        sads[i] = run->variant == CONTRAST ? primitives->window_contrast(own.plane.data, pitch)
                  : run->variant == WHOLE
                      ? primitives->window_sad_whole(own.plane.data, target.plane.data, pitch)
                      : primitives->window_sad(own.plane.data, target.plane.data, pitch, i & 3, i >> 2 & 3);
    timer_stop(run, CALLS);
    output(run, sads, sizeof sads);
    image_free(&own);
    image_free(&target);
}

/* Central differences need a ring of features around the window. */
static void check_products(struct run *run) {
    const int pitch = draw(run, (WINDOW + 2) * FEATURE_BYTES, 99, 64);
    struct image own = draw_features(run, WINDOW + 2, pitch);
    struct image target = draw_features(run, WINDOW + 1, pitch);
    struct products sums[CALLS];
    timer_start(run);
    for (int i = 0; i < CALLS; i++)
        sums[i] = run->set->primitives->window_products(own.plane.data + pitch + FEATURE_BYTES,
                                                        target.plane.data, pitch, i & 3, i >> 2 & 3);
    timer_stop(run, CALLS);
    output(run, sums, sizeof sums);
    image_free(&own);
    image_free(&target);
}

enum { SAD, MOMENTS };

/* Blocks at the right and the bottom are partial, and vectors may point outside the picture. */
static void check_block(struct run *run) {
    const struct primitives *primitives = run->set->primitives;
    const int width = draw(run, 1, 130, 320);
    const int height = draw(run, 1, 70, 64);
    struct pictures pictures = draw_pictures(run, width, height);
    struct block blocks[CALLS];
    struct vector vectors[CALLS];
    for (int i = 0; i < CALLS; i++) {
        const int side = 4 << draw(run, 0, 4, 2);
        const int x = side * draw(run, 0, (width - 1) / side, 1 + i % 16);
        const int y = side * draw(run, 0, (height - 1) / side, 1);
        blocks[i] = (struct block){x, y, min_int(side, width - x), min_int(side, height - y)};
        vectors[i] = draw_vector(run, MAX_COMPONENT >> draw(run, 0, 13, 9));
    }
    uint32_t sads[CALLS] = {0};
    struct moments moments[CALLS] = {0};
    timer_start(run);
    for (int i = 0; i < CALLS; i++) {
        if (run->variant == SAD)
            sads[i] = primitives->block_sad(&pictures.luma, blocks[i], vectors[i]);
        else
            moments[i] = primitives->block_moments(&pictures.luma, blocks[i], vectors[i]);
    }
    timer_stop(run, CALLS);
    output(run, sads, sizeof sads);
    output(run, moments, sizeof moments);
    pictures_free(&pictures);
}

static void check_around(struct run *run) {
    enum { MAX_SIDE = 16 };
    const int cols = draw(run, 1, MAX_SIDE, MAX_SIDE);
    const int rows = draw(run, 1, MAX_SIDE, MAX_SIDE);
    const int jump = draw(run, 1, 6, 2);
    struct vector grid[MAX_SIDE * MAX_SIDE];
    struct vector found[MAX_SIDE * MAX_SIDE][8];
    for (int i = 0; i < cols * rows; i++)
        grid[i] = draw_vector(run, MAX_COMPONENT);
    timer_start(run);
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < cols; col++)
            run->set->primitives->neighbours_around(found[row * cols + col], grid, cols, rows, col, row,
                                                    jump);
    timer_stop(run, cols * rows);
    output(run, found, (size_t)cols * (size_t)rows * sizeof *found);
}

enum { GET, DOUBLED, NEAR, DISTANCE };

static unsigned ask_neighbours(const struct run *run, const struct vector *eight, struct vector vector,
                               int number) {
    const struct primitives *primitives = run->set->primitives;
    switch (run->variant) {
    case GET:
        return vector_bits(primitives->neighbours_get(eight, number % 8));
    case DOUBLED:
        return vector_bits(
            primitives->neighbours_doubled(eight, number % 8, number * (MAX_COMPONENT / CALLS)));
    case NEAR:
        return primitives->neighbours_near(eight, vector, number);
    default:
        return (unsigned)primitives->neighbours_distance(eight, vector, number);
    }
}

/* Each call takes nine vectors in a row, and its own number as the place, the limit, the distance or the cap.
 */
static void check_neighbours(struct run *run) {
    const int limit = MAX_COMPONENT >> draw(run, 0, 13, 10);
    struct vector vectors[CALLS + 8];
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        vectors[i] = draw_vector(run, limit);
    unsigned answers[CALLS];
    timer_start(run);
    for (int i = 0; i < CALLS; i++)
        answers[i] = ask_neighbours(run, &vectors[i], vectors[i + 8], i);
    timer_stop(run, CALLS);
    output(run, answers, sizeof answers);
}

const struct check primitive_checks[] = {
    {"window_sad", check_window, FRACTIONAL, 400, PRIMITIVE},
    {"window_sad_whole", check_window, WHOLE, 400, PRIMITIVE},
    {"window_contrast", check_window, CONTRAST, 400, PRIMITIVE},
    {"window_products", check_products, 0, 400, PRIMITIVE},
    {"block_sad", check_block, SAD, 100, PRIMITIVE},
    {"block_moments", check_block, MOMENTS, 100, PRIMITIVE},
    {"neighbours_around", check_around, 0, 100, PRIMITIVE},
    {"neighbours_get", check_neighbours, GET, 100, PRIMITIVE},
    {"neighbours_doubled", check_neighbours, DOUBLED, 100, PRIMITIVE},
    {"neighbours_near", check_neighbours, NEAR, 100, PRIMITIVE},
    {"neighbours_distance", check_neighbours, DISTANCE, 100, PRIMITIVE},
    {0},
};
