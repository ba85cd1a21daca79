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

static struct candidate search_block(const struct full_search *search, int left, int top) {
    struct candidate best = {.cost = UINT32_MAX};
    for (int dy = -search->range; dy <= search->range; dy++) {
        for (int dx = -search->range; dx <= search->range; dx++) {
            uint32_t sad = block_sad(search->current, search->reference, left, top, search->block, dx, dy);
            candidate_offer(&best, sad + (uint32_t)(search->lambda * (abs(dx) + abs(dy))), dx, dy);
        }
    }
    return best;
}

void full_search_scalar(const struct full_search *search) {
    int index = 0;
    for (int top = 0; top < search->current->height; top += search->block)
        for (int left = 0; left < search->current->width; left += search->block)
            candidate_store(search_block(search, left, top), search, index++);
}
