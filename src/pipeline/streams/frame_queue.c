/* All frames stand in one list, oldest first:
 *
 *     kept as references | being searched, or done | waiting
 *                          ^ undelivered             ^ unsearched
 *
 * A frame meets its reference only when the engine takes it, so a waiting frame can be dropped. Searches
 * finish in any order; whichever thread completes the oldest also analyses all that can then be. */
#include "pipeline/streams/frame_queue.h"

#include "base/clock.h"

#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    /* One frame being delivered, one searched and one waiting, whatever their size. */
    MIN_DEPTH = 3,
    /* Beyond that, frames that let a stream use all of the engine, up to this many pixels. */
    DEPTH_PIXELS = 64 * 1024 * 1024,
};

TAILQ_HEAD(frame_list, frame);

struct frame_queue {
    struct engine_feed feed; /* first, so that it leads back here */
    struct engine *engine;
    void (*on_field)(void *context);
    void *context;

    /* Of the thread that is analysing. */
    struct scene scene;
    struct analysis_settings *scene_settings;

    /* The reader's own. */
    struct analysis_settings *put_settings;
    int width, height;
    uint64_t segment;
    int affordable; /* the depth at which memory ran out */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct analysis_settings *settings;
    struct frame_list frames, spare;
    uint64_t trimmed_segment; /* the latest that has had a reference retired */
    struct frame *undelivered, *unsearched;
    int pending;   /* from `undelivered` on */
    int searching; /* in the engine's hands */
    _Atomic uint64_t dropped;
    _Atomic double dropped_at;
    bool analysing, cancelled, failed;
    struct error failure;
};

static void retire(struct frame_queue *self, struct frame *frame) {
    TAILQ_REMOVE(&self->frames, frame, link);
    TAILQ_INSERT_HEAD(&self->spare, frame, link);
}

/* The newest frame that is at least the stream's distance before frame `number`, from `newest` back. */
static struct frame *far_enough_back(struct frame *newest, uint64_t number) {
    struct frame *frame = newest;
    while (frame && frame->stamp.number + (uint64_t)newest->settings->distance > number)
        frame = TAILQ_PREV(frame, frame_list, link);
    return frame;
}

/* Just after the distance has been raised, the oldest frame that is left must do. */
static struct frame *find_reference(const struct frame_queue *self, struct frame *frame) {
    struct frame *earlier = far_enough_back(frame, frame->stamp.number);
    if (!earlier && self->trimmed_segment == frame->segment && TAILQ_FIRST(&self->frames) != frame)
        earlier = TAILQ_FIRST(&self->frames);
    return earlier && earlier->segment == frame->segment ? earlier : NULL;
}

/* After the distance has been raised, a later frame can reach further back than an earlier one. */
static bool is_referred_to(const struct frame_queue *self, const struct frame *reference) {
    const struct frame *frame = self->undelivered;
    while (frame != self->unsearched && frame->reference != reference)
        frame = TAILQ_NEXT(frame, link);
    return frame != self->unsearched;
}

static void mark_delivered(struct frame_queue *self) {
    struct frame *delivered = self->undelivered;
    self->undelivered = TAILQ_NEXT(delivered, link);
    self->pending--;
    const struct frame *oldest_needed = far_enough_back(delivered, delivered->stamp.number + 1);
    while (oldest_needed && TAILQ_FIRST(&self->frames) != oldest_needed &&
           !is_referred_to(self, TAILQ_FIRST(&self->frames))) {
        self->trimmed_segment = TAILQ_FIRST(&self->frames)->segment;
        retire(self, TAILQ_FIRST(&self->frames));
    }
    pthread_cond_signal(&self->changed);
}

static void pass_frames_without_field(struct frame_queue *self) {
    while (self->undelivered && self->undelivered->done && !self->undelivered->reference)
        mark_delivered(self);
}

/* Returns false if no frame was waiting, so that the one which is dropped must be the caller's. */
static bool drop_oldest_waiting(struct frame_queue *self) {
    struct frame *frame = self->unsearched;
    self->dropped++;
    self->dropped_at = clock_monotonic();
    if (!frame)
        return false;
    self->unsearched = TAILQ_NEXT(frame, link);
    if (self->undelivered == frame)
        self->undelivered = self->unsearched;
    self->pending--;
    retire(self, frame);
    return true;
}

static void drop_stale(struct frame_queue *self) {
    while (self->unsearched && TAILQ_NEXT(self->unsearched, link) && self->unsearched->stamp.stale_at != 0 &&
           self->unsearched->stamp.stale_at < clock_monotonic()) {
        drop_oldest_waiting(self);
        pthread_cond_signal(&self->changed);
    }
}

static struct search_job *take_job(struct engine_feed *feed) {
    struct frame_queue *self = (struct frame_queue *)feed;
    struct search_job *job = NULL;
    pthread_mutex_lock(&self->lock);
    drop_stale(self);
    while (!job && self->unsearched && !self->cancelled && !self->failed) {
        struct frame *frame = self->unsearched;
        self->unsearched = TAILQ_NEXT(frame, link);
        frame->stamp.dropped += self->dropped; /* all of which came before it */
        frame->reference = frame->stamp.is_early ? NULL : find_reference(self, frame);
        frame->searched = frame->done = !frame->reference;
        if (frame->reference) {
            job = &frame->job;
            job->reference = frame->reference->picture;
            self->searching++;
        }
    }
    pass_frames_without_field(self);
    pthread_mutex_unlock(&self->lock);
    return job;
}

static void fail_frame(struct frame_queue *self, struct frame *frame, const struct error *failure) {
    self->failed = true;
    self->failure = *failure;
    frame->reference = NULL;
}

static struct frame *next_to_analyse(const struct frame_queue *self) {
    struct frame *frame = self->undelivered;
    while (frame && frame->done)
        frame = TAILQ_NEXT(frame, link);
    return frame && frame->searched ? frame : NULL;
}

/* Lets go of the lock meanwhile. The frame stays, as it is not done and `searching` counts this thread. */
static void analyse(struct frame_queue *self, struct frame *frame) {
    struct field field;
    struct error error;
    frame_describe_scene(frame, &field);
    self->analysing = true;
    pthread_mutex_unlock(&self->lock);
    if (self->scene_settings != frame->settings)
        scene_configure(&self->scene, &frame->settings->scene);
    analysis_settings_assign(&self->scene_settings, frame->settings);
    int status = scene_analyse(&self->scene, &field, &frame->facts, &error);
    pthread_mutex_lock(&self->lock);
    self->analysing = false;
    if (status < 0)
        fail_frame(self, frame, &error);
}

static void finish_job(struct engine_feed *feed, struct search_job *job, const struct error *failure) {
    struct frame_queue *self = (struct frame_queue *)feed;
    struct frame *frame = (struct frame *)job;
    pthread_mutex_lock(&self->lock);
    frame->searched = true;
    if (failure)
        fail_frame(self, frame, failure);
    while (!self->analysing && (frame = next_to_analyse(self))) {
        if (frame->reference)
            analyse(self, frame);
        frame->done = true;
    }
    pass_frames_without_field(self);
    self->searching--;
    /* Under the lock, or the queue's owner could be gone by now. */
    self->on_field(self->context);
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

struct frame_queue *frame_queue_create(struct engine *engine, const struct stream_options *options,
                                       void (*on_field)(void *context), void *context) {
    struct frame_queue *self = calloc(1, sizeof *self);
    if (!self || !(self->settings = analysis_settings_create(options))) {
        free(self);
        return NULL;
    }
    self->feed = (struct engine_feed){.take = take_job, .finish = finish_job};
    self->engine = engine;
    self->affordable = INT_MAX;
    self->on_field = on_field;
    self->context = context;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    TAILQ_INIT(&self->frames);
    TAILQ_INIT(&self->spare);
    engine_attach(engine);
    return self;
}

static int depth_for(const struct frame_queue *self, const struct plane *luma) {
    int useful = backend_info(engine_backend(self->engine))->searchers + MIN_DEPTH;
    return min_int(self->affordable,
                   clamp_int(DEPTH_PIXELS / (luma->width * luma->height), MIN_DEPTH, useful));
}

static int check_open(const struct frame_queue *self, struct error *error) {
    if (self->cancelled)
        return FAIL(error, ECANCELED, "stopped");
    return self->failed ? FAIL(error, EIO, "%s", self->failure.text) : 0;
}

/* Returns 0 if the new frame is dropped, or 1 with any spare frame and the number that are pending. */
static int make_room(struct frame_queue *self, int depth, double deadline, struct frame **spare, int *ahead,
                     struct error *error) {
    struct timespec until = clock_timespec(fmin(deadline, INT_MAX));
    while (self->pending >= depth && !self->cancelled && !self->failed &&
           pthread_cond_clockwait(&self->changed, &self->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    int status = check_open(self, error);
    if (status < 0)
        return status;
    if (self->pending >= depth && !drop_oldest_waiting(self))
        return 0;
    *ahead = self->pending;
    *spare = TAILQ_FIRST(&self->spare);
    if (*spare)
        TAILQ_REMOVE(&self->spare, *spare, link);
    return 1;
}

static void append(struct frame_queue *self, struct frame *frame) {
    pthread_mutex_lock(&self->lock);
    TAILQ_INSERT_TAIL(&self->frames, frame, link);
    if (!self->undelivered)
        self->undelivered = frame;
    if (!self->unsearched)
        self->unsearched = frame;
    self->pending++;
    pthread_mutex_unlock(&self->lock);
    engine_notify(self->engine, &self->feed);
}

/* Returns as make_room() does, with the frame's load begun. */
static int load(struct frame_queue *self, const struct luma *luma, double deadline, struct frame **frame,
                struct error *error) {
    for (;;) {
        int ahead = 0;
        pthread_mutex_lock(&self->lock);
        int status = make_room(self, depth_for(self, &luma->plane), deadline, frame, &ahead, error);
        analysis_settings_assign(&self->put_settings, self->settings);
        pthread_mutex_unlock(&self->lock);
        if (status <= 0)
            return status;
        if (!*frame)
            *frame = frame_create();
        if (*frame)
            analysis_settings_assign(&(*frame)->settings, self->put_settings);
        status =
            *frame ? frame_load(*frame, engine_backend(self->engine), luma, error) : FAIL_NO_MEMORY(error);
        if (status == 0)
            return 1;
        frame_destroy(*frame);
        if (status != -ENOMEM || !ahead)
            return status;
        self->affordable = ahead; /* it can go on with the frames that it has */
    }
}

int frame_queue_put(struct frame_queue *queue, const struct luma *luma, const struct frame_stamp *stamp,
                    double deadline, struct error *error) {
    queue->segment += luma->plane.width != queue->width || luma->plane.height != queue->height;
    queue->width = luma->plane.width;
    queue->height = luma->plane.height;
    struct frame *frame = NULL;
    int status = load(queue, luma, deadline, &frame, error);
    if (status <= 0)
        return status;
    frame->stamp = *stamp;
    frame->segment = queue->segment;
    frame->searched = frame->done = false;
    append(queue, frame);
    /* The search need not wait for this thread to wake. No other loads or frees a picture. */
    return picture_end_load(frame->picture, error);
}

void frame_queue_break(struct frame_queue *queue) {
    queue->segment++;
    queue->affordable = INT_MAX;
    pthread_mutex_lock(&queue->lock);
    queue->failed = false;
    pthread_mutex_unlock(&queue->lock);
    engine_notify(queue->engine, &queue->feed);
}

uint32_t frame_queue_list_pending(struct frame_queue *queue, uint64_t *numbers, uint32_t most) {
    uint32_t count = 0;
    pthread_mutex_lock(&queue->lock);
    for (const struct frame *frame = queue->undelivered; frame && count < most;
         frame = TAILQ_NEXT(frame, link))
        numbers[count++] = frame->stamp.number;
    pthread_mutex_unlock(&queue->lock);
    return count;
}

static bool has_fields_to_come(const struct frame_queue *self) {
    return !self->cancelled && self->undelivered && !(self->failed && self->undelivered == self->unsearched);
}

int frame_queue_finish(struct frame_queue *queue, struct error *error) {
    pthread_mutex_lock(&queue->lock);
    while (queue->searching || has_fields_to_come(queue))
        pthread_cond_wait(&queue->changed, &queue->lock);
    int status = check_open(queue, error);
    queue->undelivered = queue->unsearched = NULL;
    TAILQ_CONCAT(&queue->spare, &queue->frames, link);
    pthread_mutex_unlock(&queue->lock);

    engine_detach(queue->engine, &queue->feed);
    for (struct frame *frame = TAILQ_FIRST(&queue->spare), *next = NULL; frame; frame = next) {
        next = TAILQ_NEXT(frame, link);
        frame_destroy(frame);
    }
    TAILQ_INIT(&queue->spare);
    scene_free(&queue->scene);
    return status;
}

bool frame_queue_peek(struct frame_queue *queue, struct field *field) {
    pthread_mutex_lock(&queue->lock);
    bool ready = !queue->cancelled && queue->undelivered && queue->undelivered->done;
    if (ready)
        frame_describe(queue->undelivered, field);
    pthread_mutex_unlock(&queue->lock);
    return ready;
}

const struct picture *frame_queue_peek_picture(struct frame_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    const struct picture *picture = queue->undelivered->picture;
    pthread_mutex_unlock(&queue->lock);
    return picture;
}

bool frame_queue_has_more(struct frame_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    bool more = has_fields_to_come(queue);
    pthread_mutex_unlock(&queue->lock);
    return more;
}

void frame_queue_pop(struct frame_queue *queue, struct scene_facts *facts,
                     struct analysis_settings **settings) {
    pthread_mutex_lock(&queue->lock);
    analysis_settings_assign(settings, queue->undelivered->settings);
    *facts = queue->undelivered->facts;
    mark_delivered(queue);
    pass_frames_without_field(queue);
    pthread_mutex_unlock(&queue->lock);
}

int frame_queue_configure(struct frame_queue *queue, const struct stream_options *options,
                          struct error *error) {
    struct analysis_settings *settings = analysis_settings_create(options);
    if (!settings)
        return FAIL_NO_MEMORY(error);
    pthread_mutex_lock(&queue->lock);
    analysis_settings_assign(&queue->settings, settings);
    pthread_mutex_unlock(&queue->lock);
    analysis_settings_assign(&settings, NULL);
    return 0;
}

void frame_queue_cancel(struct frame_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->cancelled = true;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

uint64_t frame_queue_dropped(struct frame_queue *queue) {
    return queue->dropped;
}

double frame_queue_dropped_at(struct frame_queue *queue) {
    return queue->dropped_at;
}

void frame_queue_destroy(struct frame_queue *queue) {
    if (!queue)
        return;
    analysis_settings_assign(&queue->settings, NULL);
    analysis_settings_assign(&queue->put_settings, NULL);
    analysis_settings_assign(&queue->scene_settings, NULL);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}
