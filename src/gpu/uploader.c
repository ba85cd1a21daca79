#include "gpu/uploader.h"

#include "base/bulk_copy.h"
#include "gpu/device.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    LANES = 16,
    /* A 1080p frame goes in one piece; larger ones go in bands. */
    BAND_BYTES = 1920 * 1088,
    /* Kernels load whole words, so rows are sent with their last pixel repeated up to a word's end. */
    ROW_MULTIPLE = 4,
};

struct uploader {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    struct upload_lane lanes[LANES];
    struct upload_lane *idle[LANES]; /* a ring, so that a lane has long to finish before it is lent again */
    int first_idle, idle_count;
};

int uploader_create(struct uploader **uploader, struct error *error) {
    struct uploader *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->returned, NULL);
    for (int i = 0; i < LANES; i++) {
        int status = gpu_stream_create(&self->lanes[i].stream, error);
        if (status < 0) {
            uploader_destroy(self);
            return status;
        }
        self->idle[self->idle_count++] = &self->lanes[i];
    }
    *uploader = self;
    return 0;
}

/* Queues the rows of `from`, which is pinned, as those from `top` on. */
static int queue_rows(const struct upload_lane *lane, const struct plane *from, const struct gpu_plane *to,
                      int top) {
    struct cuda_copy_2d copy = {
        .from = {.memory_type = CUDA_MEMORY_HOST, .host = from->data, .pitch = (size_t)from->stride},
        .to = {.memory_type = CUDA_MEMORY_DEVICE, .device = to->data, .pitch = to->pitch, .y = (size_t)top},
        .width = (size_t)from->width,
        .height = (size_t)from->height,
    };
    return cuda.copy_2d(&copy, lane->stream);
}

static int queue_bands(struct upload_lane *lane, const struct plane *from, const struct gpu_plane *to,
                       struct error *error) {
    size_t width = align_up((size_t)from->width, ROW_MULTIPLE);
    int band = BAND_BYTES / (int)width;
    int status = cuda_check(gpu_stream_drain(lane->stream), "cannot upload a frame", error);
    if (status == 0)
        status = pinned_buffer_reserve(&lane->staging, width * (size_t)min_int(band, from->height), error);
    for (int y = 0; status == 0 && y < from->height; y += band) {
        int rows = min_int(band, from->height - y);
        if (width == (size_t)from->width)
            bulk_copy_rows(lane->staging.data, plane_row(from, y), from->stride, width, rows);
        else
            plane_copy(from, 0, y, (int)width, rows, lane->staging.data, (ptrdiff_t)width);
        int result =
            queue_rows(lane, &(struct plane){lane->staging.data, (ptrdiff_t)width, (int)width, rows}, to, y);
        if (!result && y + rows < from->height)
            result = gpu_stream_poll(lane->stream);
        status = cuda_check(result, "cannot upload a frame", error);
    }
    return status;
}

int upload_queue(struct upload_lane *lane, const struct plane *from, bool pinned, const struct gpu_plane *to,
                 struct error *error) {
    if (pinned && from->stride > 0 && from->width % ROW_MULTIPLE == 0)
        return cuda_check(queue_rows(lane, from, to, 0), "cannot upload a frame", error);
    return queue_bands(lane, from, to, error);
}

struct upload_lane *uploader_borrow(struct uploader *uploader) {
    pthread_mutex_lock(&uploader->lock);
    while (!uploader->idle_count)
        pthread_cond_wait(&uploader->returned, &uploader->lock);
    struct upload_lane *lane = uploader->idle[uploader->first_idle];
    uploader->first_idle = (uploader->first_idle + 1) % LANES;
    uploader->idle_count--;
    pthread_mutex_unlock(&uploader->lock);
    return lane;
}

void uploader_return(struct uploader *uploader, struct upload_lane *lane) {
    pthread_mutex_lock(&uploader->lock);
    uploader->idle[(uploader->first_idle + uploader->idle_count++) % LANES] = lane;
    pthread_cond_signal(&uploader->returned);
    pthread_mutex_unlock(&uploader->lock);
}

void uploader_destroy(struct uploader *uploader) {
    if (!uploader)
        return;
    for (int i = 0; i < uploader->idle_count; i++) {
        gpu_stream_drain(uploader->lanes[i].stream);
        pinned_buffer_free(&uploader->lanes[i].staging);
        cuda.stream_destroy(uploader->lanes[i].stream);
    }
    pthread_cond_destroy(&uploader->returned);
    pthread_mutex_destroy(&uploader->lock);
    free(uploader);
}
