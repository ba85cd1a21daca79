#include "support/images.h"

#include "support/unit.h"

struct image image_create(uint64_t *random, int width, int height) {
    ptrdiff_t stride = width + random_between(random, 0, 70);
    ptrdiff_t offset = random_between(random, 0, 15);
    ptrdiff_t last_row = (height - 1) * stride;
    uint8_t *memory = malloc((size_t)(offset + last_row + width));
    assert_non_null(memory);
    if (random_between(random, 0, 3))
        return (struct image){{memory + offset, stride, width, height}, memory};
    return (struct image){{memory + offset + last_row, -stride, width, height}, memory};
}

static uint8_t *row_of(struct image *image, int y) {
    return image->memory + (plane_row(&image->plane, y) - image->memory);
}

static int lattice(int x, int y, int salt) {
    uint32_t hash = (uint32_t)x * 0x9E3779B1U ^ (uint32_t)y * 0x85EBCA77U ^ (uint32_t)salt * 0xC2B2AE3DU;
    return (int)((hash ^ hash >> 15) * 0x2C1B3C6DU >> 24);
}

static int smooth_value(int x, int y, int salt) {
    int sum = 0;
    for (int size = 2; size <= 128; size *= 4) {
        int u = x % size;
        int v = y % size;
        for (int corner = 0; corner < 4; corner++)
            sum += lattice(x / size + corner % 2, y / size + corner / 2, salt + size) *
                   (corner % 2 ? u : size - u) * (corner / 2 ? v : size - v) / (size * size);
    }
    return sum / 4;
}

void image_fill(struct image *image, uint64_t *random, enum pattern pattern) {
    int level = random_between(random, 0, 255);
    int across = random_between(random, 0, 2);
    int period = random_between(random, 2, 4);
    for (int y = 0; y < image->plane.height; y++) {
        for (int x = 0; x < image->plane.width; x++) {
            int value = level;
            if (pattern == PATTERN_NOISE || (pattern == PATTERN_SPARSE && !random_between(random, 0, 60)))
                value = random_between(random, 0, 255);
            else if (pattern == PATTERN_EXTREME)
                value = 255 * random_between(random, 0, 1);
            else if (pattern == PATTERN_STRIPES)
                value = (x * across + y) % period * 80;
            else if (pattern == PATTERN_SMOOTH)
                value = smooth_value(x, y, level);
            row_of(image, y)[x] = (uint8_t)value;
        }
    }
}

void image_fill_value(struct image *image, uint8_t value) {
    for (int y = 0; y < image->plane.height; y++)
        for (int x = 0; x < image->plane.width; x++)
            row_of(image, y)[x] = value;
}

void image_fill_shifted(struct image *image, const struct image *reference, int dx, int dy, uint64_t *random,
                        int noise) {
    for (int y = 0; y < image->plane.height; y++) {
        for (int x = 0; x < image->plane.width; x++) {
            int value =
                plane_pixel(&reference->plane, x + dx, y + dy) + random_between(random, -noise, noise);
            row_of(image, y)[x] = (uint8_t)clamp_int(value, 0, 255);
        }
    }
}

void image_free(struct image *image) {
    free(image->memory);
}
