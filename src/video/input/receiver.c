#include "video/input/receiver.h"

#include "base/clock.h"
#include "video/ffmpeg_log.h"
#include "video/input/packet_queue.h"

#include <math.h>
#include <pthread.h>

struct receiver {
    struct demuxer *demuxer;
    const struct log_subject *log_subject;
    pthread_t thread;

    /* The thread's own, until it has ended. */
    AVPacket *packet;
    double last_dts, due;
    struct error failure;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct packet_queue packet_queue;
    int status; /* 1 until the input ends */
};

/* A segment comes all at once. At twice its own speed it overflows nothing, and the stream still catches up.
 */
static void spread_out(struct receiver *self, struct packet_facts *facts) {
    const double longest_step = 0.25;
    double dts = (double)self->packet->dts * av_q2d(demuxer_info(self->demuxer)->unit);
    self->due = fmax(facts->arrival, self->due + av_clipd((dts - self->last_dts) / 2, 0, longest_step));
    self->last_dts = dts;
    struct timespec due = clock_timespec(self->due);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    facts->arrival = clock_monotonic();
}

static void *receive(void *argument) {
    struct receiver *self = argument;
    pthread_setname_np(pthread_self(), "mvec-receive");
    ffmpeg_log_set_subject(self->log_subject);
    for (int status = 1; status > 0;) {
        struct packet_facts facts;
        status = demuxer_read(self->demuxer, self->packet, &facts, &self->failure);
        if (status > 0 && demuxer_info(self->demuxer)->segmented)
            spread_out(self, &facts);
        pthread_mutex_lock(&self->lock);
        if (status > 0)
            packet_queue_push(&self->packet_queue, self->packet, &facts);
        self->status = status;
        pthread_cond_signal(&self->changed);
        pthread_mutex_unlock(&self->lock);
    }
    return NULL;
}

static void release(struct receiver *self) {
    packet_queue_clear(&self->packet_queue);
    av_packet_free(&self->packet);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    av_free(self);
}

int receiver_start(struct demuxer *demuxer, const struct input_options *input, struct receiver **receiver,
                   struct error *error) {
    struct receiver *self = av_mallocz(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->demuxer = demuxer;
    self->log_subject = ffmpeg_log_subject();
    self->status = 1;
    self->packet = av_packet_alloc();
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    packet_queue_init(&self->packet_queue, (double)input->max_delay / DECIMAL_UNIT);
    ffmpeg_log_listen(NULL);
    int code = self->packet ? pthread_create(&self->thread, NULL, receive, self) : ENOMEM;
    if (code) {
        release(self);
        return FAIL(error, EAGAIN, "cannot start a thread: out of memory, or of threads");
    }
    *receiver = self;
    return 0;
}

void receiver_wait(struct receiver *receiver) {
    pthread_mutex_lock(&receiver->lock);
    while (!receiver->packet_queue.bytes && receiver->status > 0)
        pthread_cond_wait(&receiver->changed, &receiver->lock);
    pthread_mutex_unlock(&receiver->lock);
}

int receiver_read(struct receiver *receiver, AVPacket *packet, struct packet_facts *facts,
                  struct error *error) {
    pthread_mutex_lock(&receiver->lock);
    bool found = packet_queue_pop(&receiver->packet_queue, clock_monotonic(), packet, facts);
    int status = receiver->status;
    pthread_mutex_unlock(&receiver->lock);
    if (found || status > 0)
        return found ? 1 : -EAGAIN;
    if (status < 0)
        *error = receiver->failure;
    return status;
}

void receiver_stop(struct receiver *receiver) {
    if (!receiver)
        return;
    demuxer_interrupt(receiver->demuxer);
    pthread_join(receiver->thread, NULL);
    release(receiver);
}
