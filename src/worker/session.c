#include "worker/session.h"

#include "base/clock.h"
#include "video/ffmpeg_log.h"
#include "video/url_display.h"
#include "worker/frame_buffer.h"
#include "worker/picture_store.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { NVDEC_LINGER_SECONDS = 2 };

struct session {
    struct source_supervision supervision; /* first, so that it leads back here */
    char name[2];                          /* the log's name for it, whose address leads back here too */
    uint64_t stream;
    int socket, gpu_ordinal;
    pthread_t thread;
    struct reader *_Atomic reader;
    struct picture_store *pictures;
    atomic_bool cancelled, is_opening, ended;

    /* The main thread's. */
    uint64_t watched_call;
    double watched_seconds;
    double cpu_seconds, spinning_since; /* by the clock of the thread's CPU time */

    /* The session's own. */
    struct open_order order;
    char shown_url[URL_MAX_BYTES];
    struct log_subject log_subject;
    const struct gpu_device *gpu;
    struct error gpu_failure;
    struct reader_facts sent_facts;
    struct frame_buffer buffer;
    int filled_slots;
    uint64_t next_number;
    enum nvdec_verdict verdict;
    enum picture_origin origin;
    bool has_nvdec;
};

static struct session *named(const char *name) {
    return (struct session *)(name - offsetof(struct session, name));
}

/* Returns NULL with the cause. All of a worker's streams have the same GPU. */
static const struct gpu_device *open_gpu(int ordinal, struct error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct gpu_device device;
    static struct error failure;
    static int status = 1;
    pthread_mutex_lock(&lock);
    if (status > 0 && (status = gpu_device_open(&device, ordinal, 0, &failure)) < 0)
        log_warning("decoding in software, as it has no GPU: %s", failure.text);
    pthread_mutex_unlock(&lock);
    *error = failure;
    return status == 0 ? &device : NULL;
}

static bool send_report(const struct session *self, struct report *report) {
    const struct reader *reader = self->reader;
    if (reader) {
        report->traffic.bytes = reader->traffic->bytes;
        report->traffic.bits_per_second = reader->traffic->bits_per_second;
        report->traffic.packets = reader->traffic->packets;
        report->traffic.packets_lost = reader->traffic->packets_lost;
    }
    return message_send(self->socket, report, report_size(report->kind));
}

static bool send_with_facts(struct session *self, struct report *report) {
    struct report news = {.kind = REPORT_FACTS};
    memcpy(&news.facts, &self->reader->facts, sizeof news.facts);
    if (*self->gpu_failure.text && *news.facts.software_reason)
        snprintf(news.facts.software_reason, sizeof news.facts.software_reason,
                 "its worker has no GPU: %.130s", self->gpu_failure.text);
    /* Padding could only cause a needless report. */
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c) */
    if (memcmp(&news.facts, &self->sent_facts, sizeof news.facts) != 0)
        send_report(self, &news);
    memcpy(&self->sent_facts, &news.facts, sizeof news.facts);
    return send_report(self, report);
}

/* Returns false if the daemon has closed its end. `descriptor` is NULL unless a buffer is awaited. */
static bool await_order(struct session *self, enum order_kind wanted, int *descriptor) {
    for (struct frames_order taken;;) {
        void *order = wanted == ORDER_OPEN ? (void *)&self->order : &taken;
        const size_t size = wanted == ORDER_OPEN ? sizeof self->order : sizeof taken;
        if (!(descriptor ? message_receive_with(self->socket, order, size, descriptor)
                         : message_receive(self->socket, order, size)))
            return false;
        memmove(&taken.kind, order, sizeof taken.kind);
        self->filled_slots -= taken.kind == ORDER_RELEASE;
        if (order == &taken && (taken.kind == ORDER_READ || taken.kind == ORDER_RELEASE)) {
            picture_store_trim(self->pictures, &taken.wanted);
            self->supervision.needs_turns = taken.needs_turns;
            self->reader->sampling = taken.kind == ORDER_RELEASE ? taken.sampling : (struct sampling){0};
        }
        if (order == &taken && taken.kind == ORDER_NVDEC)
            self->verdict = (enum nvdec_verdict)taken.verdict;
        if (taken.kind == wanted)
            return true;
    }
}

static void take_turn(struct source_supervision *supervision) {
    struct session *self = (struct session *)supervision;
    if (send_report(self, &(struct report){.kind = REPORT_ASK_TURN}))
        await_order(self, ORDER_TURN, NULL);
}

static void end_turn(struct source_supervision *supervision) {
    send_report((struct session *)supervision, &(struct report){.kind = REPORT_END_TURN});
}

static struct session *owner_of(struct nvdec_broker *broker) {
    return (struct session *)((char *)broker - offsetof(struct session, supervision.broker));
}

static enum nvdec_verdict ask_nvdec(struct nvdec_broker *broker, struct nvdec_claim claim) {
    struct session *self = owner_of(broker);
    const bool is_answered = send_report(self, &(struct report){.kind = REPORT_ASK_NVDEC, .claim = claim}) &&
                             await_order(self, ORDER_NVDEC, NULL);
    return is_answered ? self->verdict : self->has_nvdec ? NVDEC_GRANTED : NVDEC_BUSY;
}

static void note_nvdec(struct nvdec_broker *broker, enum nvdec_state state) {
    struct session *self = owner_of(broker);
    self->has_nvdec = state == NVDEC_RUNNING;
    send_report(self, &(struct report){.kind = REPORT_NVDEC_STATE, .nvdec_state = state});
}

static int stopped(struct error *error) {
    return FAIL(error, ECANCELED, "stopped");
}

/* A file is decoded a frame ahead. A camera is not, as its frames would only grow older. */
static int fit_buffer(struct session *self, const struct luma *luma, struct error *error) {
    const struct frame_layout layout = {luma->plane.width, luma->plane.height,
                                        self->reader->facts.live ? 1 : MAX_FRAME_SLOTS,
                                        luma->gpu_stream ? luma->gpu_step : 0};
    if (!memcmp(&layout, &self->buffer.layout, sizeof layout))
        return 0;
    frame_buffer_free(&self->buffer);
    int descriptor = -1;
    if (!send_report(self, &(struct report){.kind = REPORT_NEED_BUFFER, .layout = layout}) ||
        !await_order(self, ORDER_BUFFER, &descriptor))
        return stopped(error);
    if (descriptor < 0)
        return FAIL(error, EMFILE, "its worker is out of file descriptors");
    const int status = frame_buffer_open(&self->buffer, layout, self->gpu, descriptor, error);
    close(descriptor);
    return status;
}

static int deliver(struct session *self, const struct source_frame *frame, struct error *error) {
    int status = fit_buffer(self, &frame->luma, error);
    if (status < 0)
        return status;
    if (self->filled_slots >= self->buffer.layout.slots && !await_order(self, ORDER_RELEASE, NULL))
        return stopped(error);
    /* First, so that one wait for the GPU covers both copies. */
    AVFrame *picture = picture_store_hold(self->pictures, frame, self->gpu, self->origin);
    if ((status = frame_buffer_put(&self->buffer, &frame->luma, error)) < 0) {
        av_frame_free(&picture);
        return status;
    }
    self->filled_slots++;
    const bool is_sent = send_with_facts(self, &(struct report){.kind = REPORT_FRAME, .frame = *frame});
    self->next_number += source_frame_step(frame);
    picture_store_add(self->pictures, picture, frame, self->next_number - 1);
    return is_sent ? 0 : stopped(error);
}

static int play(struct session *self, struct error *error) {
    struct reader *reader = self->reader;
    self->next_number = self->order.first_number;
    self->is_opening = true;
    int status = reader->ops->open(reader, error);
    self->is_opening = false;
    if (status < 0)
        return status;
    if (!send_with_facts(self, &(struct report){.kind = REPORT_OPENED}) ||
        !await_order(self, ORDER_READ, NULL))
        return stopped(error);
    self->origin = url_device_path(self->order.url) ? PICTURE_OF_WEBCAM
                   : reader->facts.live             ? PICTURE_OF_CAMERA
                                                    : PICTURE_OF_FILE;
    struct source_frame frame;
    for (uint64_t count = 0; (status = reader->ops->read(reader, &frame, error)) > 0; count++)
        if (count >= self->order.skip && (status = deliver(self, &frame, error)) < 0)
            break;
    return status;
}

static struct reader *create_reader(struct session *self) {
    const struct open_order *order = &self->order;
    url_display(self->shown_url, sizeof self->shown_url, order->url);
    self->log_subject = (struct log_subject){self->name, {order->url, self->shown_url, &order->input}};
    ffmpeg_log_set_subject(&self->log_subject);
    if (self->gpu_ordinal >= 0)
        self->gpu = open_gpu(self->gpu_ordinal, &self->gpu_failure);
    struct reader *reader = reader_create_local(&(struct reader_config){
        order->url, &order->input, order->max_fps, self->gpu, order->file_threads, &self->supervision});
    self->reader = reader;
    if (reader && self->cancelled)
        reader->ops->cancel(reader);
    return reader;
}

static void *serve(void *argument) {
    struct session *self = argument;
    pthread_setname_np(pthread_self(), "mvec-decode");
    while (await_order(self, ORDER_OPEN, NULL) && (self->reader || create_reader(self))) {
        struct report report = {.kind = REPORT_END};
        report.end.status = play(self, &report.end.error);
        if (report.end.status == -ENOTSUP && *self->gpu_failure.text &&
            self->order.input.decoder == DECODER_NVDEC)
            error_format(&report.end.error, "decoder = nvdec, but %s", self->gpu_failure.text);
        /* The main thread may not have seen the socket close yet, and the decoder must be left to linger. */
        if (report.end.status == -ECANCELED)
            session_cancel(self);
        self->reader->ops->close(self->reader, report.end.status);
        send_with_facts(self, &report);
    }
    /* Freeing an NVDEC decoder holds up the driver, so a daemon that is stopping is left time to end first.
     */
    if (self->has_nvdec) {
        shutdown(self->socket, SHUT_RDWR);
        clock_sleep_until(clock_monotonic() + NVDEC_LINGER_SECONDS);
    }
    if (self->reader)
        self->reader->ops->finish(self->reader);
    frame_buffer_free(&self->buffer);
    picture_store_clear(self->pictures);
    shutdown(self->socket, SHUT_RDWR);
    self->ended = true;
    return NULL;
}

struct session *session_start(uint64_t stream, int socket, int gpu) {
    struct session *self = calloc(1, sizeof *self);
    if (self) {
        self->supervision.take_turn = take_turn;
        self->supervision.end_turn = end_turn;
        self->supervision.broker = (struct nvdec_broker){ask_nvdec, note_nvdec};
        self->name[0] = '-';
        self->stream = stream;
        self->socket = socket;
        self->gpu_ordinal = gpu;
        if ((self->pictures = picture_store_create()) &&
            pthread_create(&self->thread, NULL, serve, self) == 0)
            return self;
        picture_store_destroy(self->pictures);
    }
    free(self);
    close(socket);
    return NULL;
}

bool session_ask_picture(struct session *session, const struct stream_order *order, int socket) {
    if (order->stream != session->stream)
        return false;
    picture_store_ask(session->pictures, &order->picture, socket);
    return true;
}

void session_cancel(struct session *session) {
    session->cancelled = true;
    struct reader *reader = session->reader;
    if (reader)
        reader->ops->cancel(reader);
}

/* FFmpeg also decodes as it opens an input. That may rightly wait for ever, so only a busy core can tell. */
static bool spins_in_opening(struct session *self, double seconds) {
    const double longest_spin_seconds = 10, busy_share = 0.1;
    clockid_t clock = 0;
    const double now =
        self->is_opening && pthread_getcpuclockid(self->thread, &clock) == 0 ? clock_read(clock) : 0;
    if (self->cpu_seconds == 0 || now - self->cpu_seconds < busy_share * seconds)
        self->spinning_since = now;
    self->cpu_seconds = now;
    return now - self->spinning_since > longest_spin_seconds;
}

uint64_t session_check_hung(struct session *session, double seconds) {
    const uint64_t call = session->supervision.calls;
    session->watched_seconds =
        call % 2 && call == session->watched_call ? session->watched_seconds + seconds : 0;
    session->watched_call = call;
    return session->watched_seconds > session->supervision.longest_call || spins_in_opening(session, seconds)
               ? session->stream
               : 0;
}

bool session_reap(struct session *session) {
    if (!session->ended)
        return false;
    pthread_join(session->thread, NULL);
    if (session->reader)
        session->reader->ops->destroy(session->reader);
    picture_store_destroy(session->pictures);
    close(session->socket);
    explicit_bzero(session, sizeof *session); /* the worker's next streams have no business with its login */
    free(session);
    return true;
}

uint64_t session_current_stream(void) {
    const struct log_subject *subject = ffmpeg_log_subject();
    return subject ? named(subject->stream)->stream : 0;
}

void session_log(const char *stream, enum log_level level, const char *line) {
    (void)level; /* only the daemon decides what is worth more than a debug line */
    if (!stream) {
        fprintf(stderr, "%s\n", line);
        return;
    }
    struct report report = {.kind = REPORT_LOG};
    snprintf(report.log, sizeof report.log, "%s", line + strlen(stream) + strlen(": "));
    send_report(named(stream), &report);
}
