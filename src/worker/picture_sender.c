#include "worker/picture_sender.h"

#include "video/decode/nvdec.h"
#include "wire/message.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

struct picture_job {
    AVFrame *frame;
    struct picture_ask ask;
    struct picture_report report;
    int socket;
    STAILQ_ENTRY(picture_job) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t submitted = PTHREAD_COND_INITIALIZER;
static STAILQ_HEAD(, picture_job) jobs = STAILQ_HEAD_INITIALIZER(jobs);
static bool has_thread;

static int encode(struct picture_job *job, AVPacket *file, struct error *error) {
    if (!job->frame)
        return FAIL(error, ENOENT, "its frame was decoded before pictures were asked for");
    int status = job->frame->hw_frames_ctx ? nvdec_download(&job->frame, error) : 0;
    if (status == 0)
        status = picture_encode(job->frame, job->ask.format, job->ask.max_width, file, error);
    if (status < 0)
        return status;
    picture_fit(job->frame, job->ask.max_width, &job->report.facts.width, &job->report.facts.height);
    return file->size > WIRE_MAX_DATA_BYTES
               ? FAIL(error, EFBIG, "the picture is larger than the limit of 64 MiB")
               : 0;
}

static void run(struct picture_job *job) {
    if (poll(&(struct pollfd){.fd = job->socket, .events = POLLRDHUP}, 1, 0) > 0)
        return; /* the daemon has given up waiting */
    AVPacket *file = av_packet_alloc();
    if (!file)
        return;
    if (encode(job, file, &job->report.error) == 0)
        job->report.size = (uint32_t)file->size;
    if (message_send(job->socket, &job->report, sizeof job->report) && job->report.size)
        message_send(job->socket, file->data, job->report.size);
    av_packet_free(&file);
}

static void release(struct picture_job *job) {
    close(job->socket);
    av_frame_free(&job->frame);
    free(job);
}

static void *run_jobs(void *unused) {
    (void)unused;
    pthread_setname_np(pthread_self(), "mvec-picture");
    /* When it wakes, it then does not take a core from a search. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    for (;;) {
        pthread_mutex_lock(&lock);
        while (STAILQ_EMPTY(&jobs))
            pthread_cond_wait(&submitted, &lock);
        struct picture_job *job = STAILQ_FIRST(&jobs);
        STAILQ_REMOVE_HEAD(&jobs, link);
        pthread_mutex_unlock(&lock);
        run(job);
        release(job);
    }
    return NULL;
}

/* The daemon learns of a want of memory or of threads from the socket's closing. */
void picture_sender_submit(const AVFrame *frame, const struct picture_facts *facts,
                           const struct picture_ask *ask, int socket) {
    struct picture_job *job = calloc(1, sizeof *job);
    if (!job) {
        close(socket);
        return;
    }
    job->ask = *ask;
    job->socket = socket;
    if (frame) {
        job->frame = av_frame_clone(frame);
        job->report.facts = *facts;
    }
    pthread_mutex_lock(&lock);
    pthread_t thread;
    if (!has_thread && (has_thread = pthread_create(&thread, NULL, run_jobs, NULL) == 0))
        pthread_detach(thread);
    if (has_thread && (!frame || job->frame))
        STAILQ_INSERT_TAIL(&jobs, job, link);
    else
        release(job);
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&submitted);
}
