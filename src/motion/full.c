/* The definition of `--method full`. Every other backend is held to this file. */
#include "motion/full.h"

/* A partial block compares only its pixels inside the frame. */
static uint32_t block_sad(const struct plane *current, const struct plane *reference, int left, int top,
                          int block, int dx, int dy) {
    int right = min_int(left + block, current->width);
    int bottom = min_int(top + block, current->height);
    int sad = 0;
    for (int y = top; y < bottom; y++)
        for (int x = left; x < right; x++)
            sad += abs(plane_row(current, y)[x] - plane_pixel(reference, x + dx, y + dy));
    return (uint32_t)sad;
}

void full_search_scalar(const struct plane *current, const struct plane *reference, int block, int range,
                        const struct field_planes *result) {
    int index = 0;
    for (int top = 0; top < current->height; top += block) {
        for (int left = 0; left < current->width; left += block) {
            struct candidate best = {.sad = UINT32_MAX};
            for (int dy = -range; dy <= range; dy++)
                for (int dx = -range; dx <= range; dx++)
                    candidate_offer(&best, block_sad(current, reference, left, top, block, dx, dy), dx, dy);
            candidate_store(best, result, index++);
        }
    }
}
