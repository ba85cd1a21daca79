/* Tells the frames that bring a new picture from those that repeat the last, as when 5 pictures a second are
 * sent as 30, and times the pictures. A scene that is still looks the same, until something moves or the
 * longest hold is over. One thread at a time. */
#pragma once

#include "base/field.h"

struct cadence {
    /* For each block: its latest mean, and how far that changed in the latest picture and frame. */
    uint16_t *means, *picture_change, *frame_change;
    int64_t picture_gain, frame_gain; /* what motion explained in the picture, and in the frames since */
    double picture_clock, frame_clock;
    int repeats; /* of the latest picture */
    /* From the picture before to the latest. */
    double interval;
    int frames;
    /* The mean of `frames` over so many pictures. It is 1.25 for 24 pictures that are sent as 30. */
    double mean_frames;
    int pictures;
};

/* Starts zeroed. Takes the field's reference as the first picture. */
int cadence_reset(struct cadence *cadence, const struct field *field, struct error *error);

/* Takes each field in turn, and returns whether it brings a new picture, as a cut always does. */
bool cadence_advance(struct cadence *cadence, const struct field *field, bool cut);

/* The seconds between the taking of the latest picture and of the one before. */
static inline double cadence_period(const struct cadence *cadence) {
    return cadence->interval * cadence->mean_frames / cadence->frames;
}

/* The field of the latest picture, with its reference dated from when that was taken. */
struct field cadence_retime(const struct cadence *cadence, const struct field *field);

/* Whether the latest picture has been held no longer than the one before it, so that another may follow. */
bool cadence_awaits_picture(const struct cadence *cadence);

void cadence_free(struct cadence *cadence);
