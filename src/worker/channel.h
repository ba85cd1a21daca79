/* The daemon's end of one stream's socket to a worker. It serves the worker's requests for buffers, for
 * turns to decode and for NVDEC. One thread, except where it says otherwise. */
#pragma once

#include "worker/decode_scheduler.h"
#include "worker/frame_buffer.h"
#include "worker/nvdec_allocator.h"
#include "worker/process.h"

#include <pthread.h>

/* The ways in which the channel itself fails. The worker's own failures come as REPORT_END. */
enum { CHANNEL_CLOSED = EPIPE, CHANNEL_NONSENSE = EPROTO, CHANNEL_SILENT = ETIMEDOUT };

struct channel {
    const char *name;             /* of the stream */
    struct reader *reader;        /* its facts are filled in, and its wanted frames passed on */
    struct input_traffic traffic; /* of all its workers; any thread */
    atomic_bool cancelled;
    atomic_bool has_heard; /* from the present worker; until then it has no camera to take leave of */

    pthread_mutex_t lock;           /* for changing the socket */
    int socket;                     /* or -1 */
    struct worker_process *process; /* set it with the socket, or leave it NULL */
    double patience;
    const struct gpu_device *gpu;
    uint64_t earlier_bytes, earlier_packets, earlier_losses;
    struct frame_buffer buffer;
    bool holds_slot;
    struct decode_turn turn;
    struct nvdec_client nvdec; /* have it join once the socket is attached, if the search is on a GPU */
};

void channel_init(struct channel *channel, const char *name, struct reader *reader);

/* Takes the socket. `gpu` is NULL if the worker has none. A `patience` of 0 seconds is without end. */
void channel_attach(struct channel *channel, int socket, const struct gpu_device *gpu, double patience);

/* A failure shows at the next channel_receive(). */
void channel_send(struct channel *channel, const void *order, size_t size);

/* ORDER_READ or ORDER_RELEASE. */
void channel_send_with_wanted(struct channel *channel, enum order_kind kind);

/* Waits for REPORT_OPENED, REPORT_FRAME or REPORT_END. A frame's pixels last until the next call. It fails in
 * one of the ways above, or with -ENOMEM or -EIO and a cause. */
int channel_receive(struct channel *channel, struct report *report, struct error *error);

/* Waits for a moment, so that the worker can take leave of its camera. */
void channel_detach(struct channel *channel, bool wait);

/* Any thread. It also holds for any later socket. */
void channel_cancel(struct channel *channel);

void channel_free(struct channel *channel);
