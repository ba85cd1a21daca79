/* The packets of RTP and RTCP, and what carries them (RFC 3550). */
#pragma once

#include <libavutil/intreadwrite.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RTP_HEADER_BYTES = 12,
    RTP_MARKER = 0x80,
    RTP_FIRST_DYNAMIC_TYPE = 96,
    RTP_JPEG = 26,
    RTP_MPEG_TS = 33
};

/* It points into `data`. */
struct rtp_packet {
    uint8_t *data;
    size_t size;
    bool marker;
    int type;
    uint16_t sequence;
    uint32_t timestamp, source;
    const uint8_t *payload;
    size_t payload_size;
};

/* Where packets come from. */
struct rtp_transport {
    /* Returns the size of a packet of RTP or RTCP, which lasts until the next call; 0 if it has none yet, and
     * at the latest at the monotonic time `until`; or one of FFmpeg's errors. */
    int (*receive)(void *context, double until, uint8_t **data);
    void (*send_report)(void *context, const uint8_t *data, size_t size); /* may be NULL */
    void *context;
};

static inline bool rtp_is_control(const uint8_t *data, size_t size) {
    return size >= 2 && data[0] >> 6 == 2 && data[1] >= 192 && data[1] <= 223;
}

static inline bool rtp_parse(uint8_t *data, size_t size, struct rtp_packet *packet) {
    enum { HAS_EXTENSION = 0x10 };
    if (size < RTP_HEADER_BYTES || data[0] >> 6 != 2 || rtp_is_control(data, size))
        return false;
    size_t header = RTP_HEADER_BYTES + 4 * (size_t)(data[0] & 0xf);
    if (data[0] & HAS_EXTENSION)
        header += header + 4 <= size ? 4 + 4 * (size_t)AV_RB16(data + header + 2) : size;
    if (header > size)
        return false;
    *packet = (struct rtp_packet){.data = data,
                                  .size = size,
                                  .marker = data[1] & RTP_MARKER,
                                  .type = data[1] & ~RTP_MARKER,
                                  .sequence = AV_RB16(data + 2),
                                  .timestamp = AV_RB32(data + 4),
                                  .source = AV_RB32(data + 8),
                                  .payload = data + header,
                                  .payload_size = size - header};
    return true;
}
