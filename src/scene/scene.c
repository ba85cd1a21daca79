#include "scene/scene.h"

#include "scene/cut.h"
#include "scene/ghosts.h"

#include <math.h>

/* A fixed camera strays by at most this share of the frame, and is back within about so many seconds. */
static const float shake_reach = 0.025F;
static const float shake_seconds = 1;

/* If more of the frame than a caption covers stands where it was, the camera does too, whatever the rest
 * does. */
static const float share_at_rest = 0.04F;
/* If this share is moving, the majority might be that. */
static const float share_in_motion = 0.25F;

/* A camera that moves so far between two pictures makes the background's model useless. */
static const float least_camera_pixels = 1.5F;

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

static int forget_objects(struct scene *self, const struct field *field, struct error *error) {
    self->tracked_at = field->ref_clock;
    const int status = background_reset(&self->background, field, error);
    return status < 0 ? status : tracker_reset(&self->tracker, field, error);
}

static int begin(struct scene *self, const struct field *field, struct error *error) {
    self->drift = (struct point){0};
    self->run_of_cuts = 0;
    self->segment = field->segment;
    self->block = field->block;
    self->has_new_options = false;
    int status = detector_reset(&self->detector, self->options, field, error);
    if (status == 0)
        status = cadence_reset(&self->cadence, field, error);
    if (status == 0)
        status = forget_objects(self, field, error);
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

/* Returns the motion that is the camera's own. */
static struct similarity follow_motion(struct scene *self, const struct field *field, struct samples *samples,
                                       struct similarity majority) {
    const double step = cadence_period(&self->cadence);
    const bool fixed = self->options->mount == MOUNT_FIXED;
    const struct similarity camera = fixed ? find_shake(self, field, samples, majority, step) : majority;
    tracks_advance(&self->tracks, field, camera, step, !fixed);
    return camera;
}

static void find_crossings(const struct scene *self, struct object *object, const struct field *field,
                           struct scene_facts *facts) {
    uint32_t crossed[SIDES] = {0};
    lines_follow(self->options, object, field, crossed);
    for (enum side side = 0; side < SIDES; side++)
        for (; crossed[side]; crossed[side] &= crossed[side] - 1)
            facts->crossings[facts->crossing_count++] =
                (struct crossing){__builtin_ctz(crossed[side]), side, detection_of(object, field)};
}

static bool is_in_motion(struct similarity camera, const struct field *field) {
    const float reach = (float)max_int(field->width, field->height) / 2;
    return hypotf(camera.dx, camera.dy) + reach * hypotf(camera.zoom, camera.roll) >= least_camera_pixels;
}

static void follow_objects(struct scene *self, const struct field *field, struct similarity camera,
                           bool has_vectors, struct scene_facts *facts) {
    const float step = (float)(field->clock - self->tracked_at);
    const struct evidence evidence = {field, &self->tracks, &self->background, self->detector.map,
                                      step,  has_vectors};
    const float share = (float)(step / (field->clock - field->ref_clock));
    self->tracked_at = field->clock;
    background_compare(&self->background, field, step, is_in_motion(camera, field));
    ghosts_absorb(&self->background, self->tracker.segmentation.queue);
    tracker_update(&self->tracker, &evidence, (struct point){-camera.dx * share, -camera.dy * share});
    detector_find(&self->detector, &evidence, &self->tracker, facts->detections);
    tracker_cover(&self->tracker, field);
    background_learn(&self->background, self->tracker.covers);
    /* An object whose crossings might not fit waits for the next picture. */
    const int lines = self->options->line_count;
    for (int i = 0; lines && i < self->tracker.count && facts->crossing_count + lines <= MAX_CROSSINGS; i++)
        if (self->tracker.objects[i].unseen == 0)
            find_crossings(self, &self->tracker.objects[i], field, facts);
}

static void list_objects(const struct scene *self, const struct field *field, struct scene_facts *facts) {
    const struct object *const end = self->tracker.objects + self->tracker.count;
    for (const struct object *object = self->tracker.objects;
         object < end && facts->object_count < MAX_LISTED; object++) {
        if (!object_is_present(object))
            continue;
        const struct detection seen = detection_of(object, field);
        facts->objects[facts->object_count++] =
            (struct field_object){seen.id,
                                  seen.x,
                                  seen.y,
                                  seen.width,
                                  seen.height,
                                  seen.velocity.x,
                                  seen.velocity.y,
                                  object->age + (float)(field->clock - self->tracked_at),
                                  detector_zones_of(&self->detector, object, field)};
    }
}

void scene_configure(struct scene *scene, const struct scene_options *options) {
    for (int i = 0; i < scene->tracker.count; i++) {
        lines_carry_over(scene->options, options, &scene->tracker.objects[i]);
        scene->tracker.objects[i].raised = 0;
    }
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
        detector_configure(&scene->detector, scene->options, field);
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
    if (facts->cut) {
        scene->tracker.count = 0;
        background_adopt(&scene->background, field);
    }
    struct samples samples;
    struct similarity majority = {0};
    struct similarity camera = {0};
    if (unrelated) {
        tracks_pass(&scene->tracks, cadence->interval);
    } else {
        samples_take(&samples, field, scene->detector.map);
        if (similarity_fit(&samples, &majority))
            facts->camera = similarity_as_camera(majority);
    }
    if (is_new && !unrelated) {
        /* Before an object set out, stillness and repeats looked alike. Only its second step shows the pace.
         */
        if (had_repeats)
            tracks_retime_first_steps(&scene->tracks, cadence_period(cadence));
        const struct field retimed = cadence_retime(cadence, field);
        camera = follow_motion(scene, &retimed, &samples, majority);
    }
    if (!facts->between_pictures && field->clock > scene->tracked_at)
        follow_objects(scene, field, camera, is_new && !unrelated, facts);
    list_objects(scene, field, facts);
    return 0;
}

void scene_free(struct scene *scene) {
    cadence_free(&scene->cadence);
    tracks_free(&scene->tracks);
    detector_free(&scene->detector);
    background_free(&scene->background);
    tracker_free(&scene->tracker);
}
