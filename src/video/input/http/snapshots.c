#include "video/input/http/snapshots.h"

#include "base/clock.h"
#include "video/input/container.h"

#include <libavutil/adler32.h>
#include <math.h>

/* Enough to follow a walker, and few enough for a small camera. */
static const double usual_rate = 5;
/* A camera may renew its picture less often than it is asked. The same one for this long is a still scene. */
static const double longest_repeat_seconds = 1.5;
static const double stop_check_seconds = 0.1;

static int request_next(struct container *container) {
    struct snapshots *self = &container->snapshots;
    const double due = self->requested + 1 / (self->rate > 0 ? self->rate : usual_rate);
    self->requested = fmax(due, clock_monotonic());
    while (clock_monotonic() < due && !container_is_cancelled(container))
        clock_sleep_until(fmin(due, clock_monotonic() + stop_check_seconds));
    container_begin(container,
                    fmax(container_read_patience(container), container_answer_patience(container)));
    self->polling = true;
    self->pictures = 0;
    self->reader = (struct jpeg_reader){0};
    const int code = container_connect_http(container);
    container->format->pb = container->http;
    return code;
}

static bool is_repeat(struct snapshots *self, const AVPacket *packet) {
    const double now = clock_monotonic();
    if (self->pictures > 1)
        return false;
    const uint32_t before = self->checksum;
    self->checksum = av_adler32_update(1, packet->data, (size_t)packet->size);
    if (!self->polling)
        self->requested = now;
    else if (self->checksum == before && now - self->delivered < longest_repeat_seconds)
        return true;
    self->delivered = now;
    return false;
}

int snapshots_read(struct container *container, AVPacket *packet) {
    struct snapshots *self = &container->snapshots;
    int code = container->http ? 0 : AVERROR(EIO);
    while (code >= 0) {
        code = self->has_one_each && self->pictures ? AVERROR_EOF
                                                    : jpeg_read(&self->reader, container->http, packet);
        if (code >= 0) {
            self->pictures = FFMIN(self->pictures + 1, 2);
            if (!is_repeat(self, packet))
                break;
            av_packet_unref(packet);
        } else if (code == AVERROR_EOF && self->pictures == 1 && !container_should_stop(container)) {
            code = request_next(container);
        }
    }
    return code;
}
