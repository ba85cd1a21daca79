#include "video/input/rtp/payload.h"

#include <libavutil/avstring.h>
#include <libavutil/common.h>
#include <stdio.h>
#include <string.h>

enum { H264_AGGREGATE = 24, H264_FRAGMENT = 28, HEVC_AGGREGATE = 48, HEVC_FRAGMENT = 49, ENDS_UNIT = 0x40 };
enum { FIRST_VIDEO_TYPE = 25, LAST_VIDEO_TYPE = 34, TS_PACKET_BYTES = 188, TS_SYNC = 0x47 };
/* The lead in votes that it takes to overrule a description. */
enum { CONVINCING_LEAD = 3 };
/* For a packet that could be of several codecs, and so has no vote. */
enum { ABSTAINS = PAYLOADS };

static const struct {
    const char *name, *encoding;
    int type;
} payloads[PAYLOADS] = {
    [PAYLOAD_H264] = {"H264", "H264/90000", RTP_FIRST_DYNAMIC_TYPE},
    [PAYLOAD_HEVC] = {"H265", "H265/90000", RTP_FIRST_DYNAMIC_TYPE},
    [PAYLOAD_JPEG] = {"JPEG", "JPEG/90000", RTP_JPEG},
    [PAYLOAD_MPEG_TS] = {"MP2T", "MP2T/90000", RTP_MPEG_TS},
    [PAYLOAD_MPEG4] = {"MP4V-ES", "MP4V-ES/90000", RTP_FIRST_DYNAMIC_TYPE},
};

const char *payload_name(enum payload payload) {
    return payloads[payload].name;
}

static enum payload announced_by(const struct sdp_format *format) {
    for (enum payload payload = PAYLOAD_H264; payload < PAYLOADS; payload++) {
        const char *rest = NULL;
        if (format->encoding
                ? av_stristart(format->encoding, payloads[payload].name, &rest) && strchr("/ ", *rest)
                : format->type == payloads[payload].type && format->type < RTP_FIRST_DYNAMIC_TYPE)
            return payload;
    }
    return PAYLOAD_UNKNOWN;
}

/* The usual first bytes of H.264 are all types that HEVC reserves, or are of its further layers. */
static int guess_from_unit(const uint8_t *head) {
    const int h264 = head[0] & 0x9f;
    const int hevc = head[0] >> 1;
    const bool is_h264_sei = head[0] == 6;
    if (!(head[0] & 0x81) && head[1] >= 1 && head[1] <= 7 && !is_h264_sei &&
        (hevc <= 9 || (hevc >= 16 && hevc <= 21) || (hevc >= 32 && hevc <= 40) || hevc == HEVC_AGGREGATE ||
         hevc == HEVC_FRAGMENT))
        return PAYLOAD_HEVC;
    if (h264 == 1 || h264 == 5 || h264 == 7 || h264 == H264_AGGREGATE ||
        (h264 == H264_FRAGMENT && (head[1] & 0x1f) <= 12))
        return PAYLOAD_H264;
    return h264 == 6 || h264 == 8 || h264 == 9 || h264 == 12 ? ABSTAINS : PAYLOAD_UNKNOWN;
}

static int guess(const uint8_t *data, size_t size) {
    enum { JPEG_HEADER_BYTES = 8 };
    if (size < JPEG_HEADER_BYTES)
        return size < 2 ? ABSTAINS : guess_from_unit(data);
    /* Some cameras leave start codes in H.264. */
    if (AV_RB32(data) == 1)
        return guess_from_unit(data + 4);
    if (AV_RB24(data) == 1 && data[3] >= 0xb0)
        return PAYLOAD_MPEG4;
    if (size % TS_PACKET_BYTES == 0 && data[0] == TS_SYNC && data[size - TS_PACKET_BYTES] == TS_SYNC)
        return PAYLOAD_MPEG_TS;
    if (!data[0] && data[1] < 16 && (data[4] & ~0x41) == 0 && data[5])
        return PAYLOAD_JPEG;
    return guess_from_unit(data);
}

/* What the description says of a payload type, or if it does not know that, of its own first. */
static struct sdp_format described(const struct sdp *sdp, int type) {
    const struct sdp_format *listed = sdp_find(sdp, type);
    if (listed && listed->encoding)
        return *listed;
    for (int i = 0; i < sdp->count && type > LAST_VIDEO_TYPE; i++)
        if (sdp->formats[i].encoding)
            return sdp->formats[i];
    return listed ? *listed : (struct sdp_format){.type = type};
}

/* FFmpeg sets up the codec that a static type stands for, and leaks that if the description names another. It
 * knows these few by their static types. */
static struct sdp_format renumbered(struct sdp_format format) {
    char name[8];
    if (!format.encoding || format.type >= RTP_FIRST_DYNAMIC_TYPE)
        return format;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(format.encoding, "/ "), format.encoding);
    if (!av_match_name(name, "H261,H263,JPEG,MPV"))
        format.type = RTP_FIRST_DYNAMIC_TYPE;
    return format;
}

bool payload_vote(struct payload_poll *poll, const struct sdp *sdp, const struct rtp_packet *packet,
                  struct payload_choice *choice) {
    const bool listed = sdp_find(sdp, packet->type) || (!sdp->count && packet->type <= LAST_VIDEO_TYPE);
    if (packet->type < FIRST_VIDEO_TYPE && !sdp_find(sdp, packet->type)) /* audio */
        return false;
    const struct sdp_format format = described(sdp, packet->type);
    const enum payload announced = announced_by(&format);
    *choice = (struct payload_choice){packet->type, format, announced, false};
    if (sdp->crypto) /* its packets cannot be changed */
        return listed;
    choice->format = renumbered(format);
    int vote = guess(packet->payload, packet->payload_size);
    if (vote == ABSTAINS)
        return false;
    /* Of MPEG-4, only the packet that starts a frame can be recognised. */
    if (vote == PAYLOAD_UNKNOWN && announced == PAYLOAD_MPEG4)
        vote = PAYLOAD_MPEG4;
    poll->total++;
    const int lead = 2 * ++poll->votes[vote] - poll->total;
    const bool agrees = vote == (int)announced;
    if ((vote == PAYLOAD_MPEG4 ? poll->votes[vote] : lead) < (agrees && listed ? 1 : CONVINCING_LEAD) ||
        (!agrees && vote == PAYLOAD_UNKNOWN))
        return false;
    if (!agrees || vote == PAYLOAD_MPEG_TS) /* FFmpeg knows the latter only by its number */
        *choice = (struct payload_choice){packet->type,
                                          {.type = payloads[vote].type, .encoding = payloads[vote].encoding},
                                          (enum payload)vote,
                                          !agrees && (format.encoding || announced)};
    return true;
}

void payload_name_announced(const struct sdp *sdp, char *name, size_t size) {
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789.-";
    const struct sdp_format first = described(sdp, sdp->formats[0].type);
    const char *text = announced_by(&first) ? payload_name(announced_by(&first)) : first.encoding;
    const int length = text ? (int)strspn(text, allowed) : 0;
    snprintf(name, size, "%.*s", length ? length : (int)size, length ? text : "no codec");
}

bool payload_is_unfinished(enum payload payload, const struct rtp_packet *packet) {
    const uint8_t *head = packet->payload;
    if (packet->payload_size < 3)
        return false;
    return (payload == PAYLOAD_H264 && (head[0] & 0x1f) == H264_FRAGMENT && !(head[1] & ENDS_UNIT)) ||
           (payload == PAYLOAD_HEVC && head[0] >> 1 == HEVC_FRAGMENT && !(head[2] & ENDS_UNIT));
}
