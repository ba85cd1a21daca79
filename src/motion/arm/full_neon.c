/* Full search with NEON. A register holds 16 pixels of a row, so each difference tries a vector on a strip of
 * neighbouring blocks, or on half of a block of 32. Eight values of dy share each load of the reference. */
#include "motion/arm/sums_neon.h"
#include "motion/full.h"
#include "options/options.h"

enum {
    REGISTER = 16,
    GROUP = 4, /* pixels that are summed into one lane */
    SLIDE = 8,
    WIDEST = 32,
    WINDOW = WIDEST + 2 * FULL_MAX_RANGE,
};

struct strip {
    uint8_t window[WINDOW][WINDOW];
    uint8_t rows[WIDEST][WIDEST];           /* masked */
    uint8_t mask[WIDEST];                   /* the pixels that count */
    uint32_t ranks[2 * FULL_MAX_RANGE + 1]; /* the dy_key() of each dy */
    int width, height, range, lambda;
};

/* Leaves a block's sum in its first lane. */
RULE uint32x4_t sum_lanes(byte_sums bytes, int block) {
    uint32x4_t sums = sums_of_fours(bytes);
    if (block >= 8)
        sums += vrev64q_u32(sums);
    if (block >= 16)
        sums += vextq_u32(sums, sums, 2);
    return sums;
}

/* Folds SAD x 256 + rank, for `count` values of dy from `top` on, into `lowest`. */
RULE uint32x4_t slide(const struct strip *strip, int left, int top, int block, bool partial, int count,
                      uint32x4_t lowest) {
    const int height = partial ? strip->height : block;
    byte_sums sums[SLIDE] = {{0}};
    for (int x = 0; x < block; x += REGISTER) {
#pragma GCC unroll 40
        for (int y = 0; y < height + count - 1; y++) {
            uint8x16_t row = vld1q_u8(&strip->window[top + y][left + x]);
            if (partial)
                row &= vld1q_u8(&strip->mask[x]);
#pragma GCC unroll 8
            for (int i = 0; i < count; i++)
                if (y - i >= 0 && y - i < height)
                    sums[i] = add_bytes(sums[i], vabdq_u8(row, vld1q_u8(&strip->rows[y - i][x])));
        }
    }
#pragma GCC unroll 8
    for (int i = 0; i < count; i++)
        lowest = vminq_u32(lowest, (sum_lanes(sums[i], block) << 8) + strip->ranks[top + i]);
    return lowest;
}

/* `best` has an entry for each lane; a block's result is in its first. */
RULE void search_strip(const struct strip *strip, int block, struct candidate *best) {
    const bool partial = strip->height < block || strip->width % block;
    const int span = 2 * strip->range + 1;
    for (int x = 0; x < span; x++) {
        uint32x4_t lowest = vdupq_n_u32(UINT32_MAX);
        int y = 0;
        for (; !partial && y + SLIDE <= span; y += SLIDE)
            lowest = slide(strip, x, y, block, false, SLIDE, lowest);
        for (; y < span; y++)
            lowest = slide(strip, x, y, block, true, 1, lowest);
        for (int lane = 0; lane < REGISTER / GROUP; lane += block / GROUP)
            candidate_offer_key(&best[lane], lowest[lane], x - strip->range, strip->lambda);
    }
}

static void search_strip_of(const struct strip *strip, int block, struct candidate *best) {
    for (int lane = 0; lane < REGISTER / GROUP; lane++)
        best[lane] = (struct candidate){.cost = UINT32_MAX};
    if (block == 4)
        search_strip(strip, 4, best);
    else if (block == 8)
        search_strip(strip, 8, best);
    else if (block == 16)
        search_strip(strip, 16, best);
    else
        search_strip(strip, 32, best);
}

static void load_strip(struct strip *strip, const struct full_search *search, int left, int top, int side) {
    const int range = search->range;
    strip->width = min_int(side, search->current->width - left);
    strip->height = min_int(search->block, search->current->height - top);
    plane_copy(search->reference, left - range, top - range, side + 2 * range, strip->height + 2 * range,
               strip->window[0], WINDOW);
    plane_copy(search->current, left, top, side, strip->height, strip->rows[0], WIDEST);
    for (int x = 0; x < WIDEST; x++)
        strip->mask[x] = x < strip->width ? 0xff : 0;
    for (int y = 0; y < strip->height; y++)
        for (int x = 0; x < WIDEST; x++)
            strip->rows[y][x] &= strip->mask[x];
}

void NEON_NAME(full_search_neon)(const struct full_search *search) {
    const int side = max_int(search->block, REGISTER);
    struct strip strip = {.range = search->range, .lambda = search->lambda};
    for (int dy = -search->range; dy <= search->range; dy++)
        strip.ranks[dy + search->range] = (uint32_t)dy_key(dy, search->lambda);
    int index = 0;
    for (int top = 0; top < search->current->height; top += search->block) {
        for (int left = 0; left < search->current->width; left += side) {
            struct candidate best[REGISTER / GROUP];
            load_strip(&strip, search, left, top, side);
            search_strip_of(&strip, search->block, best);
            for (int x = 0; x < strip.width; x += search->block)
                candidate_store(best[x / GROUP], search, index++);
        }
    }
}
