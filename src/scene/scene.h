/* A stream's fields in, in order; out come the camera's motion, cuts, and what moves in each zone. It does no
 * I/O. One thread at a time. */
#pragma once

#include "scene/cadence.h"
#include "scene/detector.h"
#include "scene/lines.h"

enum { MAX_LISTED = 64, MAX_CROSSINGS = 32 };

struct crossing {
    int line;
    enum side side;
    struct detection object;
};

struct scene_facts {
    struct camera_motion camera;
    bool cut;
    bool between_pictures; /* the frame is a repeat, and the next picture is not overdue */
    struct detection detections[MAX_ZONES];
    int object_count, crossing_count;
    struct field_object objects[MAX_LISTED];
    struct crossing crossings[MAX_CROSSINGS];
};

/* Starts zeroed. */
struct scene {
    const struct scene_options *options;
    bool has_new_options;
    int block;
    struct cadence cadence;
    struct tracks tracks;
    struct detector detector;
    struct background background;
    struct tracker tracker;
    double tracked_at; /* the clock of the latest picture that the tracker has had */
    uint64_t segment, last_cut;
    int run_of_cuts;
    struct point drift; /* of a fixed camera from where it belongs, in pixels */
};

/* Call it before the first field. Later, it keeps what is known of things that move. The options must last
 * until the next call. */
void scene_configure(struct scene *scene, const struct scene_options *options);

/* The field must have its blocks' appearance. Fails only for want of memory, when the size or the blocks are
 * new. */
int scene_analyse(struct scene *scene, const struct field *field, struct scene_facts *facts,
                  struct error *error);

void scene_free(struct scene *scene);
