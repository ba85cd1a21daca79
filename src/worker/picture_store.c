#include "worker/picture_store.h"

#include "video/decode/nvdec.h"
#include "worker/picture_sender.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

/* The daemon has given up on any that are older. */
enum { MAX_WAITING = 32 };

struct stored_frame {
    AVFrame *picture;
    struct picture_facts facts;
    TAILQ_ENTRY(stored_frame) link;
};

struct picture_store {
    /* The stream's own. */
    bool is_keeping;
    AVBufferRef *gpu_pool;

    pthread_mutex_t lock;
    TAILQ_HEAD(stored_frames, stored_frame) frames;
    uint64_t next_number;
    struct {
        struct picture_ask ask;
        int socket;
    } waiting[MAX_WAITING];
    int waiting_count;
};

struct picture_store *picture_store_create(void) {
    struct picture_store *self = calloc(1, sizeof *self);
    if (self) {
        pthread_mutex_init(&self->lock, NULL);
        TAILQ_INIT(&self->frames);
    }
    return self;
}

static bool is_listed(const struct wanted_frames *wanted, uint64_t number) {
    bool listed = number >= wanted->from;
    for (uint32_t i = 0; !listed && i < wanted->count; i++)
        listed = wanted->numbers[i] == number;
    return listed;
}

static void drop_all_but(struct picture_store *self, const struct wanted_frames *wanted) {
    for (struct stored_frame *frame = TAILQ_FIRST(&self->frames), *next = NULL; frame; frame = next) {
        next = TAILQ_NEXT(frame, link);
        if (wanted && (!next || is_listed(wanted, frame->facts.frame)))
            continue;
        TAILQ_REMOVE(&self->frames, frame, link);
        av_frame_free(&frame->picture);
        free(frame);
    }
}

/* Returns false if the ask must wait for a later frame. */
static bool answer(struct picture_store *self, const struct picture_ask *ask, int socket) {
    const struct stored_frame *frame = NULL;
    TAILQ_FOREACH(frame, &self->frames, link)
        if (frame->facts.frame == ask->frame)
            break;
    if (!frame && ask->frame != NEWEST_FRAME && ask->frame >= self->next_number)
        return false;
    if (!frame && !ask->is_exact && !(frame = TAILQ_LAST(&self->frames, stored_frames)))
        return false;
    picture_sender_submit(frame ? frame->picture : NULL, frame ? &frame->facts : NULL, ask, socket);
    return true;
}

static void answer_waiting(struct picture_store *self) {
    int left = 0;
    for (int i = 0; i < self->waiting_count; i++)
        if (!answer(self, &self->waiting[i].ask, self->waiting[i].socket))
            self->waiting[left++] = self->waiting[i];
    self->waiting_count = left;
}

AVFrame *picture_store_hold(struct picture_store *store, const struct source_frame *frame,
                            const struct gpu_device *gpu, enum picture_origin origin) {
    if (!frame->luma.gpu_stream && origin != PICTURE_OF_WEBCAM)
        return av_frame_clone(frame->picture);
    pthread_mutex_lock(&store->lock);
    const bool is_wanted = origin == PICTURE_OF_FILE || store->is_keeping || store->waiting_count;
    pthread_mutex_unlock(&store->lock);
    if (!is_wanted) {
        av_buffer_unref(&store->gpu_pool);
        return NULL;
    }
    return frame->luma.gpu_stream ? nvdec_copy(gpu, frame->picture, &store->gpu_pool)
                                  : picture_copy(frame->picture);
}

void picture_store_add(struct picture_store *store, AVFrame *picture, const struct source_frame *frame,
                       uint64_t number) {
    struct stored_frame *stored = picture ? malloc(sizeof *stored) : NULL;
    pthread_mutex_lock(&store->lock);
    if (!store->is_keeping)
        drop_all_but(store, NULL);
    if (stored) {
        *stored = (struct stored_frame){
            picture,
            {.frame = number, .rotation = frame->rotation, .pixel_aspect = frame->pixel_aspect},
            {0}};
        TAILQ_INSERT_TAIL(&store->frames, stored, link);
    } else {
        av_frame_free(&picture);
    }
    store->next_number = number + 1;
    answer_waiting(store);
    pthread_mutex_unlock(&store->lock);
}

void picture_store_trim(struct picture_store *store, const struct wanted_frames *wanted) {
    store->is_keeping = wanted->is_on;
    if (!wanted->is_on)
        return;
    pthread_mutex_lock(&store->lock);
    drop_all_but(store, wanted);
    pthread_mutex_unlock(&store->lock);
}

void picture_store_clear(struct picture_store *store) {
    pthread_mutex_lock(&store->lock);
    drop_all_but(store, NULL);
    pthread_mutex_unlock(&store->lock);
    av_buffer_unref(&store->gpu_pool);
}

void picture_store_ask(struct picture_store *store, const struct picture_ask *ask, int socket) {
    pthread_mutex_lock(&store->lock);
    if (store->waiting_count == MAX_WAITING) {
        close(store->waiting[0].socket);
        memmove(store->waiting, store->waiting + 1, (size_t)--store->waiting_count * sizeof *store->waiting);
    }
    store->waiting[store->waiting_count].ask = *ask;
    store->waiting[store->waiting_count++].socket = socket;
    answer_waiting(store);
    pthread_mutex_unlock(&store->lock);
}

void picture_store_destroy(struct picture_store *store) {
    if (!store)
        return;
    picture_store_clear(store);
    for (int i = 0; i < store->waiting_count; i++)
        close(store->waiting[i].socket);
    pthread_mutex_destroy(&store->lock);
    free(store);
}
