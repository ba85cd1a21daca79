/* Fast motion leaves the detail to be found somewhere. A change of light leaves the outlines where they were,
 * even when noise drowns the detail. A cut does neither. At a low frame rate, motion may do neither too, but
 * it leaves some part of the picture. */
#include "scene/cut.h"

#include "scene/overlap.h"

#include <stdlib.h>

enum {
    MIN_VARIANCE = 9 * APPEARANCE_VARIANCE_UNIT,
    /* Outlines are taken between blocks about this many pixels apart. */
    OUTLINE_PIXELS = 16,
    /* A frame whose mean and outlines are below these shows nothing, so light may bring anything. */
    DARK_LEVEL = 32 * APPEARANCE_MEAN_UNIT,
    DARK_OUTLINE = 2 * APPEARANCE_MEAN_UNIT,
};

/* Cuts give less than a tenth of each, and all else over a half of one or the other. */
static const double least_share_found = 0.3;
static const double least_likeness = 0.3;

/* In less time than this, nothing replaces most of a picture, and a jump to a view that overlaps is a cut. */
static const double least_sweep_seconds = 0.11;

static bool is_bar(const struct appearance *block, int count, int step) {
    for (int i = 0; i < count; i++)
        if (block[i * step].variance >= MIN_VARIANCE ||
            abs(block[i * step].mean - block[i * step].rest_mean) > APPEARANCE_MEAN_UNIT)
            return false;
    return true;
}

/* Black bars are the same in every shot, and so are their edges, which lie in the next block. */
static struct area inside_bars(const struct field *field) {
    enum { SPARE_BLOCKS = 8 };
    const struct appearance *blocks = field->planes.appearance;
    struct area area = {0, 0, field->cols, field->rows};
    while (area.top < area.bottom && is_bar(blocks + area.top * field->cols, field->cols, 1))
        area.top++;
    while (area.top < area.bottom && is_bar(blocks + (area.bottom - 1) * field->cols, field->cols, 1))
        area.bottom--;
    while (area.left < area.right && is_bar(blocks + area.left, field->rows, field->cols))
        area.left++;
    while (area.left < area.right && is_bar(blocks + area.right - 1, field->rows, field->cols))
        area.right--;
    const int across = area.right - area.left >= SPARE_BLOCKS;
    const int down = area.bottom - area.top >= SPARE_BLOCKS;
    return (struct area){area.left + across, area.top + down, area.right - across, area.bottom - down};
}

static bool detail_is_found(const struct field *field, struct area area) {
    const int spacing = landmark_spacing(area.right - area.left, area.bottom - area.top);
    int detailed = 0;
    int found = 0;
    for (int row = area.top; row < area.bottom; row += spacing) {
        for (int col = area.left; col < area.right; col += spacing) {
            const struct appearance block = field->planes.appearance[row * field->cols + col];
            detailed += block.variance >= MIN_VARIANCE;
            found += block.variance >= MIN_VARIANCE && 4 * block.residual <= block.variance;
        }
    }
    return found >= least_share_found * detailed;
}

/* Sums over one frame's blocks. */
struct outlines {
    double level, steps, roots;
};

/* Without its sign, which infrared may change. The root keeps a few strong edges from deciding. */
static double add_outline(struct outlines *sums, int mean, int left, int above) {
    const int step = abs(mean - left) + abs(mean - above);
    const double root = sqrt(step);
    sums->level += mean;
    sums->steps += step;
    sums->roots += root;
    return root;
}

static bool is_dark(struct outlines sums, double count) {
    return sums.level <= DARK_LEVEL * count && sums.steps <= DARK_OUTLINE * count;
}

static bool outlines_have_changed(const struct field *field, struct area area) {
    const int apart = max_int(1, OUTLINE_PIXELS / field->block);
    struct outlines now = {0};
    struct outlines before = {0};
    double count = 0;
    double products = 0;
    for (int row = area.top + apart; row < area.bottom; row += apart) {
        for (int col = area.left + apart; col < area.right; col += apart) {
            const struct appearance *block = &field->planes.appearance[row * field->cols + col];
            const struct appearance *left = block - apart;
            const struct appearance *above = block - apart * field->cols;
            products += add_outline(&now, block->mean, left->mean, above->mean) *
                        add_outline(&before, block->rest_mean, left->rest_mean, above->rest_mean);
            count++;
        }
    }
    if (is_dark(now, count) || is_dark(before, count))
        return false;
    const double spreads =
        (count * now.steps - now.roots * now.roots) * (count * before.steps - before.roots * before.roots);
    return count * products - now.roots * before.roots < least_likeness * sqrt(fmax(spreads, 0));
}

bool cut_lies_between(const struct field *field) {
    const struct area area = inside_bars(field);
    if (detail_is_found(field, area) || !outlines_have_changed(field, area))
        return false;
    const bool far_apart = field->clock - field->ref_clock >= least_sweep_seconds;
    return !far_apart || !overlap_is_found(field, area);
}
