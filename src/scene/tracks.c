#include "scene/tracks.h"

#include <math.h>
#include <stdlib.h>

/* Pixels between two frames. Vectors are good to a quarter of a pixel, and less so where the camera moves. */
static const float least_step = 0.3F;
static const float least_step_beside_camera = 0.7F;

/* A track survives a gap of this long, or of a field, and a turn counts as one after a pause of this long. */
static const double longest_gap_seconds = 0.13;
static const double longest_pause_seconds = 1.0;
static const double restless_seconds = 30;
static const float least_sway_pixels = 1.5F;
static const float smoothing_seconds = 0.2F;

enum {
    MIN_CORNER = 2 * APPEARANCE_VARIANCE_UNIT,
    SWAY_REACH = 3, /* blocks */
};

void tracks_free(struct tracks *tracks) {
    free(tracks->grid);
    free(tracks->fresh);
    free(tracks->swayed_at);
    free(tracks->moving);
    *tracks = (struct tracks){0};
}

int tracks_reset(struct tracks *tracks, int cols, int rows, struct error *error) {
    const size_t blocks = (size_t)cols * (size_t)rows;
    tracks_free(tracks);
    /* A time of zero is then long ago, and the pages of blocks where nothing moves are never touched. */
    *tracks = (struct tracks){.cols = cols, .rows = rows, .now = 1000 * restless_seconds};
    tracks->grid = calloc(blocks, sizeof *tracks->grid);
    tracks->fresh = calloc(blocks, sizeof *tracks->fresh);
    tracks->swayed_at = calloc(blocks, sizeof *tracks->swayed_at);
    tracks->moving = calloc(blocks, sizeof *tracks->moving);
    if (tracks->grid && tracks->fresh && tracks->swayed_at && tracks->moving)
        return 0;
    tracks_free(tracks);
    return FAIL_NO_MEMORY(error);
}

bool tracks_is_restless(const struct tracks *tracks, int index) {
    return tracks->now - tracks->swayed_at[index] < restless_seconds;
}

/* While the camera moves, all of the background beats standing still. A block must then have a match that no
 * other vector could give. */
static inline bool is_unmistakable(struct appearance block) {
    return 4 * block.residual <= block.variance && 2 * block.corner >= block.residual + 2 * MIN_CORNER;
}

/* What the camera's motion has just brought into view has no true match. */
static inline bool is_new_in_view(const struct field *field, int col, int row, struct point camera) {
    const float slack = 1;
    const float left = (float)(col * field->block) + camera.x;
    const float top = (float)(row * field->block) + camera.y;
    const float right = (float)min_int((col + 1) * field->block - field->width, 0) + camera.x;
    const float bottom = (float)min_int((row + 1) * field->block - field->height, 0) + camera.y;
    return left < -slack || top < -slack || right > slack || bottom > slack;
}

static inline struct vector vector_at(const struct field *field, int index) {
    const struct appearance *block = &field->planes.appearance[index];
    return block->is_overlooked ? (struct vector){(int16_t)(block->nudge_x * QUARTERS / NUDGE_UNIT),
                                                  (int16_t)(block->nudge_y * QUARTERS / NUDGE_UNIT)}
                                : field->planes.vectors[index];
}

/* On a fixed mount, what stays put in a shaking picture is a caption. */
static inline bool moves_itself(struct appearance block, struct point own, bool camera_moves, bool tracking) {
    const float least = camera_moves ? least_step_beside_camera : least_step;
    return point_dot(own, own) >= least * least && (!camera_moves || is_unmistakable(block)) &&
           ((camera_moves && tracking) || beats_standing_still(block));
}

struct advance {
    struct tracks *tracks;
    float step;
    double continuous_since, paused_since;
};

static inline bool continues(const struct advance *self, const struct track *track, struct point velocity) {
    const struct point change = {velocity.x - track->velocity.x, velocity.y - track->velocity.y};
    const float along = point_dot(velocity, track->velocity);
    const float slack = 1 / self->step;
    return track->seen_at >= self->continuous_since && along > 0 &&
           point_dot(change, change) <= along / 2 + slack * slack;
}

static void note_sway(struct tracks *tracks, int col, int row) {
    for (int y = max_int(row - SWAY_REACH, 0); y <= min_int(row + SWAY_REACH, tracks->rows - 1); y++)
        for (int x = max_int(col - SWAY_REACH, 0); x <= min_int(col + SWAY_REACH, tracks->cols - 1); x++)
            tracks->swayed_at[y * tracks->cols + x] = tracks->now;
}

/* The track that an object had where it came from, or NULL. A slow object comes from its own block until it
 * reaches the next, which must then take the track over from beside it. */
static const struct track *find_origin(const struct advance *self, int col, int row, struct point velocity) {
    struct tracks *tracks = self->tracks;
    const struct track *there = &tracks->grid[row * tracks->cols + col];
    if (continues(self, there, velocity))
        return there;
    if (there->seen_at >= self->paused_since && point_dot(there->velocity, velocity) < 0) {
        if (there->fields > 1 &&
            point_dot(there->travel, there->travel) >= least_sway_pixels * least_sway_pixels)
            note_sway(tracks, col, row);
        return NULL;
    }
    const struct track *best = NULL;
    for (int y = max_int(row - 1, 0); y <= min_int(row + 1, tracks->rows - 1); y++) {
        for (int x = max_int(col - 1, 0); x <= min_int(col + 1, tracks->cols - 1); x++) {
            const struct track *beside = &tracks->grid[y * tracks->cols + x];
            if (continues(self, beside, velocity) && (!best || beside->fields > best->fields))
                best = beside;
        }
    }
    return best;
}

static inline struct track extend(const struct advance *self, const struct track *origin, int block,
                                  struct point velocity) {
    struct track track = origin ? *origin : (struct track){.velocity = velocity, .first_block = block};
    const float elapsed = origin ? (float)(self->tracks->now - origin->seen_at) : self->step;
    const float weight =
        elapsed / (elapsed + (track.seconds < smoothing_seconds ? track.seconds : smoothing_seconds));
    track.velocity.x += weight * (velocity.x - track.velocity.x);
    track.velocity.y += weight * (velocity.y - track.velocity.y);
    track.travel.x += velocity.x * elapsed;
    track.travel.y += velocity.y * elapsed;
    track.seconds += elapsed;
    track.fields += track.fields < INT32_MAX;
    track.seen_at = self->tracks->now;
    return track;
}

void tracks_retime_first_steps(struct tracks *tracks, double step) {
    for (int i = 0; i < tracks->moving_count; i++) {
        struct track *track = &tracks->grid[tracks->moving[i]];
        if (track->fields > 1)
            continue;
        track->seconds = (float)step;
        track->velocity = (struct point){track->travel.x / track->seconds, track->travel.y / track->seconds};
    }
}

void tracks_advance(struct tracks *tracks, const struct field *field, struct similarity background,
                    double step, bool tracking) {
    tracks->now += step;
    tracks->step = (float)step;
    const struct advance advance = {tracks, (float)step, tracks->now - fmax(longest_gap_seconds, 2.5 * step),
                                    tracks->now - longest_pause_seconds - step};
    const float rate = (float)(1 / (field->clock - field->ref_clock));
    /* From quarter pixels between the frame and its reference to blocks since the field before. */
    const float to_blocks = rate * advance.step / (float)(QUARTERS * field->block);
    int count = 0;
    for (int row = 0, index = 0; row < field->rows; row++) {
        const float y = block_centre(row, field->block, field->height);
        for (int col = 0; col < field->cols; col++, index++) {
            const struct vector vector = vector_at(field, index);
            if (!tracking &&
                ((!vector.dx && !vector.dy) || !beats_standing_still(field->planes.appearance[index])))
                continue;
            const float x = block_centre(col, field->block, field->width);
            const struct point camera = similarity_at(background, x, y);
            const struct point own = {camera.x - (float)vector.dx / QUARTERS,
                                      camera.y - (float)vector.dy / QUARTERS};
            const bool camera_moves = point_dot(camera, camera) >= least_step * least_step;
            if (!moves_itself(field->planes.appearance[index], own, camera_moves, tracking) ||
                (camera_moves && is_new_in_view(field, col, row, camera)))
                continue;
            const struct point velocity = {own.x * rate, own.y * rate};
            const int from_col =
                clamp_int((int)((float)col + 0.5F + (float)vector.dx * to_blocks), 0, field->cols - 1);
            const int from_row =
                clamp_int((int)((float)row + 0.5F + (float)vector.dy * to_blocks), 0, field->rows - 1);
            tracks->fresh[count] =
                extend(&advance, find_origin(&advance, from_col, from_row, velocity), index, velocity);
            tracks->moving[count++] = index;
        }
    }
    for (int i = 0; i < count; i++)
        tracks->grid[tracks->moving[i]] = tracks->fresh[i];
    tracks->moving_count = count;
}
