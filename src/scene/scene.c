#include "scene/scene.h"

#include "scene/cut.h"

#include <math.h>

/* A fixed camera strays by at most this share of the frame, and is back within about so many seconds. */
static const float shake_reach = 0.025F;
static const float shake_seconds = 1;

/* If more of the frame than a caption covers stands where it was, the camera does too, whatever the rest
 * does. */
static const float share_at_rest = 0.04F;
/* If this share is moving, the majority might be that. */
static const float share_in_motion = 0.25F;

/* A picture that is held for longer may be a slide, and so a whole shot. */
static const double shortest_slide_seconds = 0.25;
/* Pictures that are further apart may each be of another shot. */
static const double shortest_shot_seconds = 1.5;

static bool stands_still(const struct field *field, const struct samples *samples,
                         struct similarity majority) {
    int at_rest = 0;
    for (int i = 0; i < samples->count; i++) {
        const struct point expected = similarity_at(majority, samples->x[i], samples->y[i]);
        const struct vector vector = field->planes.vectors[samples->index[i]];
        at_rest += !vector.dx && !vector.dy &&
                   hypotf(expected.x - samples->dx[i], expected.y - samples->dy[i]) >= 0.9F;
    }
    return (float)at_rest > share_at_rest * (float)samples->sites;
}

/* Returns whether it left out enough to matter. */
static bool leave_out_movers(struct samples *samples, const struct tracks *tracks) {
    enum { ESTABLISHED_FIELDS = 3 };
    const int count = samples->count;
    samples->count = 0;
    for (int i = 0; i < count; i++) {
        const int index = samples->index[i];
        if (tracks_is_moving(tracks, index) && tracks->grid[index].fields >= ESTABLISHED_FIELDS)
            continue;
        const int kept = samples->count++;
        samples->x[kept] = samples->x[i];
        samples->y[kept] = samples->y[i];
        samples->dx[kept] = samples->dx[i];
        samples->dy[kept] = samples->dy[i];
    }
    return (float)(count - samples->count) > share_in_motion * (float)count;
}

/* What most of the picture does may be a lorry. It is a shake only if nothing stands still, and if it leads
 * nowhere. */
static struct similarity find_shake(struct scene *self, const struct field *field, struct samples *samples,
                                    struct similarity shake, double step) {
    if (stands_still(field, samples, shake))
        shake = (struct similarity){0};
    else if (leave_out_movers(samples, &self->tracks))
        similarity_fit(samples, &shake);
    const float reach = shake_reach * (float)max_int(field->width, field->height);
    const float share = (float)(step / (field->clock - field->ref_clock));
    const float kept = expf((float)-step / shake_seconds);
    const struct point drift = {self->drift.x * kept + shake.dx * share,
                                self->drift.y * kept + shake.dy * share};
    const float strayed = hypotf(drift.x, drift.y) / reach;
    const float limit = fmaxf(1, strayed / 1.5F); /* or a long pan would take long to forget */
    self->drift = (struct point){drift.x / limit, drift.y / limit};
    return strayed > 1 ? (struct similarity){0} : shake;
}

static int begin(struct scene *self, const struct field *field, struct error *error) {
    self->drift = (struct point){0};
    self->run_of_cuts = 0;
    self->segment = field->segment;
    self->block = field->block;
    self->has_new_options = false;
    int status = objects_reset(&self->objects, self->options, field, error);
    if (status == 0)
        status = cadence_reset(&self->cadence, field, error);
    if (status < 0)
        tracks_free(&self->tracks);
    return status < 0 ? status : tracks_reset(&self->tracks, field->cols, field->rows, error);
}

/* With a distance, several fields reach back across one cut. A run of cuts is motion beyond the range. */
static bool is_new_shot(struct scene *self, const struct field *field, bool unrelated) {
    enum { LONGEST_RUN = 2 };
    const double interval = self->cadence.interval;
    if (field->ref < self->last_cut ||
        (cadence_awaits_picture(&self->cadence) && interval <= shortest_slide_seconds))
        return false;
    if (interval > shortest_shot_seconds)
        self->run_of_cuts = 0;
    self->run_of_cuts = unrelated ? min_int(self->run_of_cuts, LONGEST_RUN) + 1 : 0;
    self->last_cut = unrelated ? field->frame : self->last_cut;
    return unrelated && !field->suspect && self->run_of_cuts <= LONGEST_RUN;
}

static void follow_motion(struct scene *self, const struct field *field, struct samples *samples,
                          struct similarity background, struct detection *detections) {
    const double step = cadence_period(&self->cadence);
    const bool fixed = self->options->mount == MOUNT_FIXED;
    if (fixed)
        background = find_shake(self, field, samples, background, step);
    tracks_advance(&self->tracks, field, background, step, !fixed);
    objects_find(&self->objects, &self->tracks, field, detections);
}

void scene_configure(struct scene *scene, const struct scene_options *options) {
    scene->options = options;
    scene->has_new_options = true;
}

int scene_analyse(struct scene *scene, const struct field *field, struct scene_facts *facts,
                  struct error *error) {
    *facts = (struct scene_facts){.camera = CAMERA_MOTION_UNKNOWN};
    if ((!scene->tracks.grid || field->segment != scene->segment || field->block != scene->block) &&
        begin(scene, field, error) < 0)
        return -ENOMEM;
    if (scene->has_new_options)
        objects_configure(&scene->objects, scene->options, field);
    scene->has_new_options = false;
    struct cadence *cadence = &scene->cadence;
    const bool had_repeats = cadence->frames > 1 || cadence->repeats;
    /* Objects have had as long to move as the reference was held. A keyframe may have broken that hold. */
    struct field held = *field;
    held.ref_clock = fmin(field->ref_clock, fmin(cadence->picture_clock, field->clock - cadence->interval));
    const bool unrelated = cut_lies_between(&held);
    const bool is_new = cadence_advance(cadence, field, unrelated);
    facts->between_pictures = cadence_awaits_picture(cadence);
    facts->cut = is_new_shot(scene, field, unrelated);
    if (unrelated) {
        tracks_pass(&scene->tracks, cadence->interval);
        return 0;
    }
    struct samples samples;
    struct similarity background;
    samples_take(&samples, field, scene->objects.map);
    if (similarity_fit(&samples, &background))
        facts->camera = similarity_as_camera(background);
    if (!is_new)
        return 0;
    /* Before an object set out, stillness and repeats looked alike. Only its second step shows the pace. */
    if (had_repeats)
        tracks_retime_first_steps(&scene->tracks, cadence_period(cadence));
    const struct field retimed = cadence_retime(cadence, field);
    follow_motion(scene, &retimed, &samples, background, facts->detections);
    return 0;
}

void scene_free(struct scene *scene) {
    cadence_free(&scene->cadence);
    tracks_free(&scene->tracks);
    objects_free(&scene->objects);
}
