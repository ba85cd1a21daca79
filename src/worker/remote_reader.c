#include "worker/remote_reader.h"

#include "base/clock.h"
#include "worker/channel.h"
#include "worker/main.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    INTERRUPTIONS_UNTIL_ALONE = 2,
    INTERRUPTIONS_ARE_FORGOTTEN_AFTER = 24 * 3600, /* seconds */
    /* A file has failed after this many faults, each within so many frames of the one before. */
    FAULTS_AT_ONE_PLACE = 3,
    FRAMES_OF_ONE_PLACE = 64,
    /* Longer than all the waits of one connection together. */
    TIMEOUTS_OF_SILENCE = 40,
    LEAST_SECONDS_OF_SILENCE = 120,
    /* A worker's sockets close a little before it can be collected. */
    ENDING_SECONDS = 2,
};

struct remote_reader {
    struct reader base;
    struct reader_config config;
    struct worker_pool *pool;
    uint64_t number; /* by which workers know it */
    struct channel channel;
    struct pooled_worker *worker; /* or NULL */
    int descriptor;               /* the daemon's own, which is the input; or -1 */
    double patience;
    uint64_t next_number; /* of a frame, as fields number them */

    /* Of the connection. */
    bool is_open, is_reading, may_resume;
    uint64_t frames;

    bool has_outranked; /* it has once left a worker in order to have NVDEC */
    int interruptions, faults_at_place;
    double interrupted_at;
    uint64_t fault_frame;
    struct reader_health health; /* under the channel's lock */
};

static void set_worker(struct remote_reader *self, struct pooled_worker *worker) {
    self->worker = worker;
    pthread_mutex_lock(&self->channel.lock);
    self->health.worker = worker ? worker_process_id(pooled_worker_process(worker)) : 0;
    pthread_mutex_unlock(&self->channel.lock);
}

static void leave_worker(struct remote_reader *self, bool wait) {
    if (!self->worker)
        return;
    channel_detach(&self->channel, wait);
    worker_pool_leave(self->pool, self->worker);
    set_worker(self, NULL);
    self->is_open = false;
}

static bool must_be_alone(const struct remote_reader *self) {
    return self->health.faults || self->interruptions >= INTERRUPTIONS_UNTIL_ALONE;
}

/* No neighbour may put an input at risk that cannot be read again. */
static int join_worker(struct remote_reader *self, const struct file_needs *files, struct error *error) {
    const struct gpu_device *gpu = self->config.gpu;
    const enum decoder_choice decoder = (enum decoder_choice)self->config.input->decoder;
    const struct placement placement = {
        .gpu = gpu && decoder != DECODER_SOFTWARE && gpu_can_share_memory(gpu) ? gpu->ordinal : -1,
        .needs_gpu = decoder == DECODER_NVDEC,
        .outranks = self->has_outranked,
        .alone = must_be_alone(self) || files->is_fleeting,
        .yields = gpu,
        .files = files,
        .cancelled = &self->channel.cancelled};
    struct pooled_worker *worker = NULL;
    int status = worker_pool_join(self->pool, &placement, &worker, error);
    if (status == 0 &&
        (status = worker_process_add_stream(pooled_worker_process(worker), self->number, error)) < 0)
        worker_pool_leave(self->pool, worker);
    if (status < 0)
        return FAIL(error, -status, "cannot start a worker: %s", error->text);
    const double timeout = (double)self->config.input->timeout / DECIMAL_UNIT;
    /* Finding its place in a file again takes as long as it takes. */
    self->patience = files->may_idle || self->frames
                         ? 0
                         : ceil(clock_scaled(fmax(LEAST_SECONDS_OF_SILENCE, TIMEOUTS_OF_SILENCE * timeout)) +
                                (self->config.max_fps > 0 ? 1 / self->config.max_fps : 0));
    self->channel.process = pooled_worker_process(worker);
    channel_attach(&self->channel, status, pooled_worker_has_gpu(worker) ? gpu : NULL, self->patience);
    if (gpu)
        nvdec_client_join(&self->channel.nvdec, gpu->ordinal, self->channel.gpu);
    set_worker(self, worker);
    return 0;
}

static int blame(struct remote_reader *self, const char *cause, struct error *error) {
    error_format(error, "its video is at fault: the worker that decoded it %s", cause);
    pthread_mutex_lock(&self->channel.lock);
    self->health.faults++;
    snprintf(self->health.fault, sizeof self->health.fault, "the worker that decoded it %s", cause);
    pthread_mutex_unlock(&self->channel.lock);
    self->faults_at_place =
        self->frames < self->fault_frame + FRAMES_OF_ONE_PLACE ? self->faults_at_place + 1 : 1;
    self->fault_frame = self->frames;
    return -READER_AT_FAULT;
}

static int note_interruption(struct remote_reader *self, const struct worker_end *end, struct error *error) {
    if (clock_monotonic() > self->interrupted_at + INTERRUPTIONS_ARE_FORGOTTEN_AFTER)
        self->interruptions = 0;
    self->interruptions++;
    self->interrupted_at = clock_monotonic();
    return FAIL(error, READER_INTERRUPTED, "the worker that it shared %s%s", end->cause,
                end->suspect ? ", in another stream's video" : "");
}

/* A thread that is stuck outside the decoder harms no neighbour, so its worker is left to them. */
static int judge_failure(struct remote_reader *self, int failure, struct error *error) {
    struct worker_process *process = pooled_worker_process(self->worker);
    const bool was_alone = worker_pool_retire(self->pool, self->worker);
    struct worker_end end;
    if (failure == -CHANNEL_SILENT) {
        snprintf(end.cause, sizeof end.cause, "was stuck in it for %.0f s", self->patience);
        return blame(self, end.cause, error);
    }
    if (failure == -CHANNEL_NONSENSE) /* which any of its streams may have made it send */
        worker_process_kill(process, 0, "sent a message that makes no sense");
    if (!worker_process_await_end(process, ENDING_SECONDS, &end))
        return FAIL(error, EAGAIN, "its worker is out of memory, of threads or of file descriptors");
    return was_alone || end.suspect == self->number ? blame(self, end.cause, error)
                                                    : note_interruption(self, &end, error);
}

/* Returns 1 with a report of the kind that is expected, or how the connection has ended. */
static int await(struct remote_reader *self, enum report_kind expected, struct report *report,
                 struct error *error) {
    int status = channel_receive(&self->channel, report, error);
    if (self->channel.cancelled)
        return FAIL(error, ECANCELED, "stopped");
    if (status == 0 && report->kind == expected)
        return 1;
    if (status == 0 && report->kind == REPORT_END && (report->end.status < 0 || expected == REPORT_FRAME)) {
        self->is_open = false;
        *error = report->end.error;
        return report->end.status;
    }
    if (status == -ENOMEM || status == -EIO)
        return status;
    status = judge_failure(self, status < 0 ? status : -CHANNEL_NONSENSE, error);
    leave_worker(self, false);
    return status;
}

static void order_open(struct remote_reader *self) {
    struct open_order order;
    memset(&order, 0, sizeof order); /* with its padding, which could hold another stream's password */
    order.kind = ORDER_OPEN;
    order.file_threads = self->config.file_threads;
    order.max_fps = self->config.max_fps;
    order.skip = self->frames;
    order.first_number = self->next_number;
    order.input = *self->config.input;
    if (self->descriptor > 0)
        snprintf(order.url, sizeof order.url, "/dev/fd/%d", WORKER_INPUT);
    else
        snprintf(order.url, sizeof order.url, "%s", self->config.url);
    channel_send(&self->channel, &order, sizeof order);
    self->is_open = true;
    self->is_reading = false;
}

/* A stream that waited to retry while its worker ended has lost nothing, and is no suspect. */
static int connect_once(struct remote_reader *self, struct error *error) {
    struct file_needs files;
    int status = file_needs_find(&files, self->config.url, self->config.input, error);
    if (status < 0)
        return status;
    if (self->worker && (!pooled_worker_covers(self->worker, &files) ||
                         worker_process_is_ending(pooled_worker_process(self->worker))))
        leave_worker(self, true);
    self->descriptor = files.descriptor;
    status = self->worker ? 0 : join_worker(self, &files, error);
    if (status < 0)
        return status;
    self->may_resume |=
        url_local_path(self->config.url) && !url_device_path(self->config.url) && files.descriptor < 0;
    order_open(self);
    struct report report;
    if ((status = await(self, REPORT_OPENED, &report, error)) > 0)
        self->may_resume = self->base.facts.repeatable && !files.is_fleeting;
    return status < 0 ? status : 0;
}

static bool resumes_after(struct remote_reader *self, int status, const struct error *error) {
    const bool resumes =
        self->may_resume && (status == -READER_INTERRUPTED ||
                             (status == -READER_AT_FAULT && self->faults_at_place < FAULTS_AT_ONE_PLACE));
    if (resumes)
        log_about(self->channel.name, LOG_LEVEL_WARNING, "%s; going on in a new worker", error->text);
    return resumes;
}

static int remote_open(struct reader *reader, struct error *error) {
    struct remote_reader *self = (struct remote_reader *)reader;
    self->frames = 0;
    self->may_resume = false;
    int status = 0;
    do
        status = connect_once(self, error);
    while (resumes_after(self, status, error));
    return status;
}

/* A camera that came when the GPU's workers were full of small or idle ones. It moves once, and only if its
 * codec may suit. */
static bool should_move_to_gpu(struct remote_reader *self) {
    const struct reader_facts *facts = &self->base.facts;
    return self->config.gpu && !self->channel.gpu && self->config.input->decoder == DECODER_AUTO &&
           !self->has_outranked && !must_be_alone(self) && !url_local_path(self->config.url) &&
           self->descriptor < 0 && (!strcmp(facts->codec, "h264") || !strcmp(facts->codec, "hevc")) &&
           nvdec_client_outranks(&self->channel.nvdec) &&
           worker_pool_has_spare_place(self->pool, self->config.gpu->ordinal);
}

static int read_once(struct remote_reader *self, struct source_frame *frame, struct error *error) {
    int status = self->is_open ? 0 : connect_once(self, error);
    if (status < 0)
        return status;
    if (!self->is_reading)
        channel_send_with_wanted(&self->channel, ORDER_READ);
    self->is_reading = true;
    struct report report;
    if ((status = await(self, REPORT_FRAME, &report, error)) <= 0)
        return status;
    *frame = report.frame;
    if (frame->key && should_move_to_gpu(self)) {
        self->has_outranked = true;
        leave_worker(self, true);
        return FAIL(error, READER_INTERRUPTED, "it is moving to a worker that can use NVDEC");
    }
    self->frames += frame->unwanted + frame->passed + 1;
    self->next_number += source_frame_step(frame);
    /* The worker knows only that it has no GPU. */
    struct reader_facts *facts = &self->base.facts;
    if (self->config.gpu && !self->channel.gpu && self->config.input->decoder != DECODER_SOFTWARE)
        snprintf(facts->software_reason, sizeof facts->software_reason, "%s",
                 gpu_can_share_memory(self->config.gpu) ? "the GPU has as many workers as it is given"
                                                        : "this GPU cannot share its memory with a worker");
    return 1;
}

static int remote_read(struct reader *reader, struct source_frame *frame, struct error *error) {
    struct remote_reader *self = (struct remote_reader *)reader;
    int status = 0;
    do
        status = read_once(self, frame, error);
    while (resumes_after(self, status, error));
    return status;
}

/* Only closing its socket stops a worker in the middle of a connection. */
static void remote_close(struct reader *reader, int status) {
    struct remote_reader *self = (struct remote_reader *)reader;
    if (self->is_open)
        leave_worker(self, true);
    if (status == 0)
        self->faults_at_place = 0;
}

static void remote_finish(struct reader *reader) {
    leave_worker((struct remote_reader *)reader, true);
}

static void remote_cancel(struct reader *reader) {
    channel_cancel(&((struct remote_reader *)reader)->channel);
}

static struct reader_health remote_health(struct reader *reader) {
    struct remote_reader *self = (struct remote_reader *)reader;
    pthread_mutex_lock(&self->channel.lock);
    const struct reader_health health = self->health;
    pthread_mutex_unlock(&self->channel.lock);
    return health;
}

/* The worker is not left while the channel has its socket. */
static int remote_ask_picture(struct reader *reader, const struct picture_ask *ask, struct error *error) {
    struct remote_reader *self = (struct remote_reader *)reader;
    pthread_mutex_lock(&self->channel.lock);
    const int socket = self->channel.socket < 0
                           ? FAIL(error, ENOENT, "its worker has gone")
                           : worker_process_ask_picture(self->channel.process, self->number, ask, error);
    pthread_mutex_unlock(&self->channel.lock);
    return socket;
}

static void remote_destroy(struct reader *reader) {
    channel_free(&((struct remote_reader *)reader)->channel);
    free(reader);
}

struct reader *reader_create_remote(struct worker_pool *pool, const char *name,
                                    const struct reader_config *config) {
    static const struct reader_ops ops = {remote_open,   remote_read,   remote_close,       remote_finish,
                                          remote_cancel, remote_health, remote_ask_picture, remote_destroy};
    static _Atomic uint64_t count;
    struct remote_reader *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->base.ops = &ops;
    self->base.traffic = &self->channel.traffic;
    self->config = *config;
    self->pool = pool;
    self->number = ++count;
    channel_init(&self->channel, name, &self->base);
    return &self->base;
}
