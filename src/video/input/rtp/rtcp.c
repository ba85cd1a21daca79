#include "video/input/rtp/rtcp.h"

#include "base/clock.h"

#include <libavutil/common.h>
#include <libavutil/random_seed.h>

static const double interval_seconds = 4;

enum { ONE_ITEM = 0x81, RECEIVER_REPORT = 201, SOURCE_DESCRIPTION = 202, NAME_ITEM = 1 };
enum { REPORT_BYTES = 32, DESCRIPTION_BYTES = 16, MOST_LOST = 0x7fffff };

static void put_header(uint8_t *out, int type, int bytes, uint32_t source) {
    AV_WB32(out, (uint32_t)ONE_ITEM << 24 | (uint32_t)type << 16 | (uint32_t)(bytes / 4 - 1));
    AV_WB32(out + 4, source);
}

/* Jitter and the round trip are left at zero, which stands for unknown. */
static void send_report(struct rtcp_reporter *self, const struct rtp_transport *transport) {
    uint8_t out[REPORT_BYTES + DESCRIPTION_BYTES] = {
        [REPORT_BYTES + 8] = NAME_ITEM, 5, 'm', 'v', 'e', 'c', 'd'};
    const uint64_t lost = self->lost - self->lost_before;
    const uint32_t share = (uint32_t)(256 * lost / (lost + self->received - self->received_before));
    put_header(out, RECEIVER_REPORT, REPORT_BYTES, self->own_source);
    AV_WB32(out + 8, self->source);
    AV_WB32(out + 12, share << 24 | FFMIN(self->lost, MOST_LOST));
    AV_WB32(out + 16, self->highest);
    put_header(out + REPORT_BYTES, SOURCE_DESCRIPTION, DESCRIPTION_BYTES, self->own_source);
    transport->send_report(transport->context, out, sizeof out);
    self->lost_before = self->lost;
    self->received_before = self->received;
}

void rtcp_note_packet(struct rtcp_reporter *reporter, const struct rtp_packet *packet, int lost,
                      const struct rtp_transport *transport) {
    const double now = clock_monotonic();
    if (reporter->due == 0)
        *reporter = (struct rtcp_reporter){.own_source = av_get_random_seed(),
                                           .highest = packet->sequence,
                                           .due = now + clock_scaled(interval_seconds) / 4};
    reporter->source = packet->source;
    reporter->highest += (uint16_t)(packet->sequence - reporter->highest);
    reporter->received++;
    reporter->lost += (uint32_t)lost;
    if (now < reporter->due || !transport->send_report)
        return;
    reporter->due = now + clock_scaled(interval_seconds);
    send_report(reporter, transport);
}
