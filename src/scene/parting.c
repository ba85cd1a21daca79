#include "scene/parting.h"

#include <string.h>

/* An object that is at most this wide for its height is two, if a column of it is so much weaker than those
 * on both sides. */
static const float widest_upright = 1.2F;
static const float waist_share = 0.4F;

/* An object's blocks in one blob. */
struct piece {
    int blocks, blob;
    float left, right;
};

/* Measures the pieces in the blob that starts at `first` in the list of foreground, and returns its end. */
static int measure_pieces(const struct segmentation *self, const struct field *field, int first,
                          struct piece *pieces, int count) {
    const int blob = self->blobs[self->foreground[first]];
    memset(pieces, 0, (size_t)count * sizeof *pieces);
    int end = first;
    for (; end < self->foreground_count && self->blobs[self->foreground[end]] == blob; end++) {
        const int owner = self->owners[self->foreground[end]];
        if (owner == NOBODY)
            continue;
        const float x = centre_of_block(field, self->foreground[end]).x;
        struct piece *piece = &pieces[owner];
        *piece = (struct piece){piece->blocks + 1, blob, piece->blocks ? min_float(piece->left, x) : x,
                                max_float(piece->right, x)};
    }
    return end;
}

static bool keeps(struct region *region, const struct object *object, struct piece largest,
                  struct piece piece, int blob_blocks) {
    const float middle = (piece.left + piece.right) / 2;
    if (piece.blob == largest.blob)
        return true;
    if (2 * piece.blocks <= blob_blocks)
        return false;
    if (middle >= largest.left && middle <= largest.right)
        return true;
    region->in_pieces = true;
    region->gap = (middle > largest.right ? largest.right + piece.left : piece.right + largest.left) / 2;
    return !object->is_parting;
}

void parting_by_blobs(struct segmentation *segmentation, const struct field *field,
                      const struct object *objects, int count) {
    struct piece largest[MAX_FOLLOWED] = {{0}};
    struct piece pieces[MAX_FOLLOWED];
    for (int first = 0; first < segmentation->foreground_count;) {
        first = measure_pieces(segmentation, field, first, pieces, count);
        for (int owner = 0; owner < count; owner++)
            if (pieces[owner].blocks > largest[owner].blocks)
                largest[owner] = pieces[owner];
    }
    for (int first = 0, end = 0; first < segmentation->foreground_count; first = end) {
        end = measure_pieces(segmentation, field, first, pieces, count);
        for (int i = first; i < end; i++) {
            uint8_t *owner = &segmentation->owners[segmentation->foreground[i]];
            if (*owner < count && !keeps(&segmentation->regions[*owner], &objects[*owner], largest[*owner],
                                         pieces[*owner], end - first))
                *owner = NOBODY;
        }
    }
}

/* The sums of an object's differences from the background, down each of its columns. */
enum { PROFILE_COLUMNS = 32 };

struct profile {
    int first; /* column */
    float sums[PROFILE_COLUMNS];
};

static float highest(const float *sums, int count) {
    float peak = 0;
    for (int i = 0; i < count; i++)
        peak = max_float(peak, sums[i]);
    return peak;
}

/* The column where the background shows between two that go side by side, or 0. */
static int find_waist(const struct profile *profile, int reach) {
    int waist = 0;
    float deepest = waist_share;
    for (int i = 1; i < PROFILE_COLUMNS - 1; i++) {
        const int before = min_int(i, reach);
        const float sides =
            min_float(highest(profile->sums + i - before, before),
                      highest(profile->sums + i + 1, min_int(reach, PROFILE_COLUMNS - i - 1)));
        if (profile->sums[i] < deepest * sides && 2 * sides >= highest(profile->sums, PROFILE_COLUMNS)) {
            deepest = profile->sums[i] / sides;
            waist = profile->first + i;
        }
    }
    return waist;
}

void parting_at_waist(struct segmentation *segmentation, const struct evidence *evidence,
                      const struct object *object, int owner) {
    const int cols = evidence->field->cols;
    const float block = (float)evidence->field->block;
    const struct point size = box_size(object->box);
    if (!object->id || size.x > widest_upright * size.y || size.x > (PROFILE_COLUMNS - 4) * block)
        return;
    struct profile profile = {.first = (int)(box_centre(object->box).x / block) - PROFILE_COLUMNS / 2};
    for (int i = 0; i < segmentation->foreground_count; i++) {
        const int index = segmentation->foreground[i];
        if (segmentation->owners[index] == owner)
            profile.sums[clamp_int(index % cols - profile.first, 0, PROFILE_COLUMNS - 1)] +=
                evidence_difference(evidence, index);
    }
    const int waist = find_waist(&profile, max_int(2, (int)(size.y / block / 4)));
    if (waist <= 0)
        return;
    segmentation->regions[owner].in_pieces = true;
    segmentation->regions[owner].gap = ((float)waist + 0.5F) * block;
    for (int i = 0; object->is_parting && i < segmentation->foreground_count; i++) {
        const int index = segmentation->foreground[i];
        if (segmentation->owners[index] == owner && index % cols > waist)
            segmentation->owners[index] = NOBODY;
    }
}
