/* Random inputs that lean towards extremes. */
#include "checkasm/checkasm.h"
#include "support/unit.h"

int draw(struct run *run, int low, int high, int typical) {
    if (run->typical)
        return typical;
    const int kind = random_between(&run->random, 0, 7);
    return kind == 0 ? low : kind == 1 ? high : random_between(&run->random, low, high);
}

struct vector draw_vector(struct run *run, int limit) {
    const int dx = draw(run, -limit, limit, random_between(&run->random, -limit, limit));
    return vector_of(dx, draw(run, -limit, limit, random_between(&run->random, -limit, limit)));
}

static struct image image_of_pitch(struct run *run, int width, int height, int pitch) {
    const int offset = draw(run, 0, 63, 0);
    uint8_t *memory = malloc((size_t)offset + (size_t)((height - 1) * pitch + width));
    assert_non_null(memory);
    return (struct image){{memory + offset, pitch, width, height}, memory};
}

struct pictures draw_pictures(struct run *run, int width, int height) {
    const int pitch = width + draw(run, 0, 33, 0);
    struct image current = image_of_pitch(run, width, height, pitch);
    struct image reference = image_of_pitch(run, width, height, pitch);
    const enum pattern pattern = (enum pattern)draw(run, 0, PATTERNS - 1, PATTERN_SMOOTH);
    image_fill(&reference, &run->random, pattern);

    enum { OPPOSITE, SATURATED, UNRELATED, SHIFTED, KINDS = 3 * SHIFTED };
    const int kind = run->typical ? SHIFTED : random_between(&run->random, 0, KINDS - 1);
    if (kind == OPPOSITE || kind == SATURATED) {
        /* The largest differences, or the largest products. */
        const uint8_t value = kind == SATURATED || random_between(&run->random, 0, 1) ? 255 : 0;
        image_fill_value(&current, value);
        image_fill_value(&reference, kind == SATURATED ? value : (uint8_t)~value);
    } else if (kind == UNRELATED) {
        image_fill(&current, &run->random, pattern);
    } else {
        const int dx = draw(run, -12, 12, 3);
        const int dy = draw(run, -12, 12, -2);
        image_fill_shifted(&current, &reference, dx, dy, &run->random, draw(run, 0, 8, 2));
    }
    return (struct pictures){{current, reference},
                             {{current.plane.data, reference.plane.data}, pitch, width, height}};
}

void pictures_free(struct pictures *pictures) {
    for (int i = 0; i < DIRECTIONS; i++)
        image_free(&pictures->images[i]);
}
