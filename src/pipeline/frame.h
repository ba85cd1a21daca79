/* A decoded frame on the backend, with room for its field. Frames are used again and again, and allocate
 * only when the size or the search changes. One thread at a time. */
#pragma once

#include "motion/backend.h"
#include "pipeline/analysis_settings.h"
#include "scene/scene.h"

#include <sys/queue.h>

struct frame_stamp {
    uint64_t number;
    uint64_t dropped; /* earlier frames; the queue adds those that it drops itself */
    double pts, time, capture_time, decoded_time;
    double clock;    /* as a field has it */
    double stale_at; /* from then on a newer frame is searched in its place; 0 for never */
    int rotation;
    bool suspect;
    bool is_early; /* it comes before the stream's `start`, and is only a reference */
};

struct frame {
    struct search_job job; /* first, so that a job leads back to its frame */
    struct picture *picture;
    int width, height;
    struct analysis_settings *settings;
    struct frame_stamp stamp;
    struct scene_facts facts;

    /* The rest belongs to the frame's queue. */
    TAILQ_ENTRY(frame) link;
    const struct frame *reference; /* NULL if the frame has no field */
    uint64_t segment;              /* frames are only compared within one */
    bool searched, done;           /* done: analysed too */
};

struct frame *frame_create(void);

/* Set its settings first. On success, picture_end_load() must follow. */
int frame_load(struct frame *frame, struct backend *backend, const struct luma *luma, struct error *error);

/* Fills in all that the frame and its reference know. */
void frame_describe(const struct frame *frame, struct field *field);

/* The same, with the blocks that its scene is analysed by. */
void frame_describe_scene(const struct frame *frame, struct field *field);

void frame_destroy(struct frame *frame);
