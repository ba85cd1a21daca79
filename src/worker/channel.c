#include "worker/channel.h"

#include "base/clock.h"
#include "wire/descriptor.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* After this a decoder goes on without its turn, so that one which hangs keeps no other from a core. */
enum { LONGEST_TURN_MS = 250 };
enum { LEAVING_MS = 2000 };

void channel_init(struct channel *channel, const char *name, struct reader *reader) {
    channel->name = name;
    channel->reader = reader;
    channel->socket = -1;
    pthread_mutex_init(&channel->lock, NULL);
}

void channel_attach(struct channel *channel, int socket, const struct gpu_device *gpu, double patience) {
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval));
    channel->gpu = gpu;
    channel->patience = patience;
    channel->has_heard = false;
    channel->earlier_bytes = channel->traffic.bytes;
    channel->earlier_packets = channel->traffic.packets;
    channel->earlier_losses = channel->traffic.packets_lost;
    pthread_mutex_lock(&channel->lock);
    channel->socket = socket;
    if (channel->cancelled)
        shutdown(socket, SHUT_RDWR);
    pthread_mutex_unlock(&channel->lock);
}

/* Only a few orders are ever unread, so a full socket is a worker's own doing, and is not waited for. */
void channel_send(struct channel *channel, const void *order, size_t size) {
    if (send(channel->socket, order, size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 && errno != EPIPE)
        shutdown(channel->socket, SHUT_RDWR);
}

void channel_send_with_wanted(struct channel *channel, enum order_kind kind) {
    const struct wanted_frames *wanted = &channel->reader->wanted;
    const size_t size = offsetof(struct wanted_frames, numbers) + wanted->count * sizeof *wanted->numbers;
    struct frames_order order;
    memset(&order, 0, offsetof(struct frames_order, wanted));
    order.kind = kind;
    order.needs_turns = decode_scheduler_is_needed();
    order.sampling = channel->reader->sampling;
    memcpy(&order.wanted, wanted, size);
    channel_send(channel, &order, offsetof(struct frames_order, wanted) + size);
}

static bool has_report(const struct channel *self, int milliseconds) {
    return poll(&(struct pollfd){.fd = self->socket, .events = POLLIN}, 1, milliseconds) != 0;
}

/* A thread that is stuck in the kernel keeps the sockets of a killed worker open, so each second this looks.
 */
static int take_report(struct channel *self, struct report *report) {
    size_t size = 0;
    for (int seconds = 1; (size = message_receive(self->socket, report, sizeof *report)) == 0; seconds++) {
        if (errno != EAGAIN || self->cancelled || (self->process && worker_process_is_ending(self->process)))
            return -CHANNEL_CLOSED;
        if (self->patience > 0 && seconds >= self->patience)
            return -CHANNEL_SILENT;
    }
    self->has_heard = true;
    if (!report_check(report, size))
        return -CHANNEL_NONSENSE;
    self->traffic.bytes = self->earlier_bytes + report->traffic.bytes;
    self->traffic.bits_per_second = report->traffic.bits_per_second;
    self->traffic.packets = self->earlier_packets + report->traffic.packets;
    self->traffic.packets_lost = self->earlier_losses + report->traffic.packets_lost;
    return 0;
}

/* Any report ends the turn. It is rare for that to be a line for the log. */
static void grant_turn(struct channel *self) {
    decode_scheduler_enter(&self->turn);
    channel_send(self, &(uint32_t){ORDER_TURN}, sizeof(uint32_t));
    has_report(self, LONGEST_TURN_MS);
    decode_scheduler_leave(&self->turn);
}

static int grant_buffer(struct channel *self, struct frame_layout layout, struct error *error) {
    if (layout.gpu_step && !self->gpu)
        return -CHANNEL_NONSENSE;
    const int descriptor = frame_buffer_create(&self->buffer, layout, self->gpu, error);
    if (descriptor < 0)
        return descriptor;
    const bool sent =
        wire_send_descriptor(self->socket, &(uint32_t){ORDER_BUFFER}, sizeof(uint32_t), descriptor) > 0;
    close(descriptor);
    return sent ? 0 : -CHANNEL_CLOSED;
}

static void answer_claim(struct channel *self, struct nvdec_claim claim) {
    const uint32_t order[] = {ORDER_NVDEC, nvdec_client_ask(&self->nvdec, claim, &self->cancelled)};
    channel_send(self, order, sizeof order);
}

static int take_frame(struct channel *self, struct source_frame *frame) {
    const struct frame_layout *layout = &self->buffer.layout;
    if (!layout->slots)
        return -CHANNEL_NONSENSE;
    frame->luma = frame_buffer_take(&self->buffer);
    self->holds_slot = true;
    if (self->reader->facts.live && !self->nvdec.allocator)
        decode_scheduler_note_backlog(frame->backlog);
    if (self->nvdec.allocator && self->reader->facts.live)
        nvdec_client_note_frames(&self->nvdec, (double)(frame->skipped + 1) * layout->width * layout->height,
                                 frame->arrival, frame->backlog);
    return 1;
}

/* Returns 1 if the report is for the caller. */
static int handle(struct channel *self, struct report *report, struct error *error) {
    switch (report->kind) {
    case REPORT_FACTS:
        self->reader->facts = report->facts;
        return 0;
    case REPORT_LOG:
        log_about(self->name, LOG_LEVEL_DEBUG, "%s", report->log);
        return 0;
    case REPORT_ASK_TURN:
        grant_turn(self);
        return 0;
    case REPORT_END_TURN:
        return 0;
    case REPORT_NEED_BUFFER:
        return grant_buffer(self, report->layout, error);
    case REPORT_FRAME:
        return take_frame(self, &report->frame);
    case REPORT_ASK_NVDEC:
        if (self->gpu)
            answer_claim(self, report->claim);
        return self->gpu ? 0 : -CHANNEL_NONSENSE;
    case REPORT_NVDEC_STATE:
        if (self->gpu)
            nvdec_client_note_state(&self->nvdec, (enum nvdec_state)report->nvdec_state);
        return self->gpu ? 0 : -CHANNEL_NONSENSE;
    default:
        return 1;
    }
}

int channel_receive(struct channel *channel, struct report *report, struct error *error) {
    if (channel->holds_slot)
        channel_send_with_wanted(channel, ORDER_RELEASE);
    channel->holds_slot = false;
    int status = 0;
    while (status == 0 && (status = channel->cancelled ? -CHANNEL_CLOSED : take_report(channel, report)) == 0)
        status = handle(channel, report, error);
    return status < 0 ? status : 0;
}

void channel_detach(struct channel *channel, bool wait) {
    shutdown(channel->socket, channel->has_heard ? SHUT_WR : SHUT_RDWR);
    struct report report;
    for (const double until = clock_monotonic() + LEAVING_MS / 1000.0; wait && clock_monotonic() < until;)
        wait = has_report(channel, LEAVING_MS) && take_report(channel, &report) == 0;
    pthread_mutex_lock(&channel->lock);
    close(channel->socket);
    channel->socket = -1;
    pthread_mutex_unlock(&channel->lock);
    nvdec_client_leave(&channel->nvdec);
    frame_buffer_free(&channel->buffer);
    channel->holds_slot = false;
    channel->traffic.bits_per_second = 0;
}

void channel_cancel(struct channel *channel) {
    pthread_mutex_lock(&channel->lock);
    channel->cancelled = true;
    if (channel->socket >= 0)
        shutdown(channel->socket, channel->has_heard ? SHUT_WR : SHUT_RDWR);
    pthread_mutex_unlock(&channel->lock);
}

void channel_free(struct channel *channel) {
    pthread_mutex_destroy(&channel->lock);
}
