#include "scene/region.h"

/* `outward` is 1 or -1. */
static inline void note_edge(float *edge, float *edge_strength, float place, float strength, float outward) {
    if (outward * place > outward * *edge)
        *edge_strength = 0;
    if (outward * place >= outward * *edge) {
        *edge = place;
        *edge_strength = max_float(*edge_strength, strength);
    }
}

void region_add(struct region *region, const struct evidence *evidence, int block) {
    const struct point at = centre_of_block(evidence->field, block);
    const struct track *track = evidence_track(evidence, block);
    const float difference = evidence_difference(evidence, block);
    if (!region->blocks++)
        region->box = (struct box){at.x, at.y, at.x, at.y};
    note_edge(&region->box.left, &region->edge_strengths.left, at.x, difference, -1);
    note_edge(&region->box.top, &region->edge_strengths.top, at.y, difference, -1);
    note_edge(&region->box.right, &region->edge_strengths.right, at.x, difference, 1);
    note_edge(&region->box.bottom, &region->edge_strengths.bottom, at.y, difference, 1);
    region->contrast = max_float(region->contrast, difference);
    region->mass += difference;
    region->changing += evidence_is_changing(evidence, block);
    region->stirring += track || evidence->background->blocks[block].has_jumped;
    region->zones |= evidence->zone_map[block];
    if (track) {
        const float weight = sqrtf(match_weight(evidence->field->planes.appearance[block]));
        region->weights += weight;
        region->velocity = point_towards(region->velocity, track->velocity, weight / region->weights);
        region->vectors++;
    }
}

/* How far the object reaches past the middle of a block at its edge. The weaker that is, the less it covers.
 */
static inline float overhang(float edge_strength, float contrast, float block) {
    return (sqrtf((1 + edge_strength) / (1 + contrast)) - 0.5F) * block;
}

void region_finish(struct region *region, const struct field *field) {
    const float block = (float)field->block;
    const float columns = box_size(region->box).x / block + 1;
    region->is_attached = region->contact >= 0.7F * region->mass / columns;
    region->box.left -= overhang(region->edge_strengths.left, region->contrast, block);
    region->box.top -= overhang(region->edge_strengths.top, region->contrast, block);
    region->box.right += overhang(region->edge_strengths.right, region->contrast, block);
    region->box.bottom += overhang(region->edge_strengths.bottom, region->contrast, block);
}
