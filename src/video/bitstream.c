#include "video/bitstream.h"

#include <math.h>
#include <string.h>

enum { H264_SLICE = 1, H264_IDR = 5, H264_SEI = 6, H264_SPS = 7, H264_PPS = 8, H264_DELIMITER = 9 };
enum {
    HEVC_FIRST_KEY = 16,
    HEVC_IDR_WITH_LEADING = 19,
    HEVC_IDR = 20,
    HEVC_CRA = 21,
    HEVC_LAST_KEY = HEVC_CRA,
    HEVC_VPS = 32,
    HEVC_SPS = 33,
    HEVC_PPS = 34,
    HEVC_DELIMITER = 35,
    HEVC_SEI = 39
};
enum { MPEG4_LAST_HEADER = 0xb5, MPEG4_SEQUENCE_END = 0xb1, MPEG4_PICTURE = 0xb6 };
enum { SEI_RECOVERY_POINT = 6 };

bool bitstream_has_units(enum AVCodecID codec) {
    return codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC || codec == AV_CODEC_ID_MPEG4;
}

size_t bitstream_find_unit(const uint8_t *data, size_t size, size_t from) {
    for (size_t at = from + 2; at + UNIT_HEAD_BYTES < size; at++) {
        const uint8_t *one = memchr(data + at, 1, size - UNIT_HEAD_BYTES - at);
        if (!one)
            break;
        at = (size_t)(one - data);
        if (!one[-1] && !one[-2])
            return at - 2;
    }
    return size;
}

static struct unit classify_h264(const uint8_t *head) {
    /* The codes of first_mb_in_slice = 0, and of slice_type = 7, which makes all slices intra. */
    enum { FIRST = 0x80, FIRST_AND_INTRA = 0x88 };
    const int type = head[0] & 0x1f;
    if (type == H264_SLICE || type == H264_IDR)
        return (struct unit){head[1] & FIRST ? UNIT_FIRST_SLICE : UNIT_LATER_SLICE,
                             type == H264_IDR             ? KEY_CLEAN
                             : head[1] == FIRST_AND_INTRA ? KEY_INTRA
                                                          : KEY_NONE};
    return (struct unit){.kind = type == H264_SPS || type == H264_PPS         ? UNIT_PARAMETERS
                                 : type == H264_SEI || type == H264_DELIMITER ? UNIT_PREFIX
                                                                              : UNIT_OTHER};
}

static struct unit classify_hevc(const uint8_t *head) {
    const int type = head[0] >> 1 & 0x3f;
    if (head[0] & 1 || head[1] >> 3) /* of a further layer */
        return (struct unit){.kind = UNIT_OTHER};
    if (type <= HEVC_LAST_KEY)
        return (struct unit){head[2] & 0x80 ? UNIT_FIRST_SLICE : UNIT_LATER_SLICE,
                             type >= HEVC_FIRST_KEY ? KEY_CLEAN : KEY_NONE};
    return (struct unit){.kind = type >= HEVC_VPS && type <= HEVC_PPS         ? UNIT_PARAMETERS
                                 : type == HEVC_DELIMITER || type == HEVC_SEI ? UNIT_PREFIX
                                                                              : UNIT_OTHER};
}

struct unit bitstream_classify(enum AVCodecID codec, const uint8_t *head) {
    if (codec != AV_CODEC_ID_MPEG4)
        return codec == AV_CODEC_ID_H264 ? classify_h264(head) : classify_hevc(head);
    if (head[0] == MPEG4_PICTURE)
        return (struct unit){UNIT_FIRST_SLICE, head[1] >> 6 ? KEY_NONE : KEY_CLEAN};
    return (struct unit){.kind = head[0] <= MPEG4_LAST_HEADER && head[0] != MPEG4_SEQUENCE_END ? UNIT_PREFIX
                                                                                               : UNIT_OTHER};
}

/* The type or the size of an SEI message. */
static size_t read_sum(const uint8_t *data, size_t size, size_t *at) {
    size_t sum = 0;
    while (*at < size) {
        sum += data[*at];
        if (data[(*at)++] != 0xff)
            break;
    }
    return sum;
}

/* Escapes inside an earlier message would mislead this, so it takes only what has a recovery point's size. */
static int find_recovery_point(const uint8_t *data, size_t size) {
    enum { LONGEST = 4 };
    for (size_t at = 1; at + 2 < size;) {
        const size_t type = read_sum(data, size, &at);
        const size_t length = read_sum(data, size, &at);
        if (type == SEI_RECOVERY_POINT && length && length <= LONGEST && at + length <= size) {
            uint32_t bits = 0;
            for (size_t i = 0; i < length; i++)
                bits |= (uint32_t)data[at + i] << (24 - 8 * i);
            const int zeros = 31 - av_log2(bits);
            return zeros < 16 ? (int)(bits >> (31 - 2 * zeros)) - 1 : -1;
        }
        at += length;
    }
    return -1;
}

/* MP4 and FLV put a length before each unit, in place of a start code. Returns 0 if there are start codes. */
static size_t length_bytes_of(const AVCodecParameters *codec) {
    const int place = codec->codec_id == AV_CODEC_ID_H264 ? 4 : 21;
    return codec->extradata_size > place && codec->extradata[0] == 1 ? (codec->extradata[place] & 3U) + 1 : 0;
}

static int type_of(enum AVCodecID codec, const uint8_t *head) {
    return codec == AV_CODEC_ID_H264 ? head[0] & 0x1f : head[0] >> 1 & 0x3f;
}

static void describe_slice(enum AVCodecID codec, const uint8_t *head, struct frame_prefix *prefix) {
    const int type = type_of(codec, head);
    if (codec == AV_CODEC_ID_H264) {
        prefix->is_idr = type == H264_IDR;
        prefix->is_reference = head[0] & 0x60;
    } else {
        prefix->is_idr = type == HEVC_IDR || type == HEVC_IDR_WITH_LEADING;
        prefix->is_cra = type == HEVC_CRA;
        prefix->is_reference = type >= HEVC_FIRST_KEY || type % 2;
        prefix->layer = (head[1] & 7) - 1;
    }
}

struct frame_prefix bitstream_read_prefix(const AVCodecParameters *codec, const AVPacket *frame) {
    struct frame_prefix prefix = {.refresh_frames = -1, .is_reference = true};
    const bool is_h264 = codec->codec_id == AV_CODEC_ID_H264;
    bool has_sequence_set = false;
    const size_t size = (size_t)frame->size;
    const size_t length_bytes = length_bytes_of(codec);
    const size_t lead = length_bytes ? length_bytes : START_CODE_BYTES;
    size_t at = length_bytes ? 0 : bitstream_find_unit(frame->data, size, 0);
    while (at + lead + UNIT_HEAD_BYTES <= size) {
        const uint8_t *head = frame->data + at + lead;
        const enum unit_kind kind = bitstream_classify(codec->codec_id, head).kind;
        if (kind >= UNIT_FIRST_SLICE) {
            describe_slice(codec->codec_id, head, &prefix);
            break;
        }
        size_t length = 0;
        for (size_t i = 0; i < length_bytes; i++)
            length = length << 8 | frame->data[at + i];
        const size_t end = length_bytes ? FFMIN(at + lead + length, size)
                                        : bitstream_find_unit(frame->data, size, at + lead);
        if (kind == UNIT_PARAMETERS && !length_bytes)
            prefix.parameter_bytes = end;
        const int type = type_of(codec->codec_id, head);
        prefix.has_parameters |= kind == UNIT_PARAMETERS;
        has_sequence_set |= type == (is_h264 ? H264_SPS : HEVC_SPS);
        prefix.has_all_parameters |= has_sequence_set && type == (is_h264 ? H264_PPS : HEVC_PPS);
        if (is_h264 && type == H264_SEI && prefix.refresh_frames < 0)
            prefix.refresh_frames = find_recovery_point(head, end - at - lead);
        at = end;
    }
    return prefix;
}

struct declared_format bitstream_read_format(const AVCodecParameters *codec, const AVPacket *frame) {
    /* Some cameras give their timestamps' clock in place of a frame rate. */
    enum { HIGHEST_PLAUSIBLE_RATE = 120 };
    struct declared_format format = {0};
    AVCodecParserContext *parser = av_parser_init((int)codec->codec_id);
    AVCodecContext *context = avcodec_alloc_context3(NULL);
    if (parser && context && avcodec_parameters_to_context(context, codec) == 0) {
        uint8_t *data = NULL;
        int size = 0;
        context->log_level_offset = AV_LOG_VERBOSE; /* it is for the decoder to complain of bad video */
#if LIBAVCODEC_VERSION_INT < AV_VERSION_INT(60, 15, 100)
        context->ticks_per_frame = codec->codec_id == AV_CODEC_ID_H264 ? 2 : 1;
#endif
        parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
        av_parser_parse2(parser, context, &data, &size, frame->data, frame->size, AV_NOPTS_VALUE,
                         AV_NOPTS_VALUE, -1);
        const double rate = av_q2d(context->framerate);
        format.pixels = av_clipl_int32((int64_t)parser->width * parser->height);
        format.frame_rate = rate > 0 && rate <= HIGHEST_PLAUSIBLE_RATE ? (int)ceil(rate) : 0;
    }
    avcodec_free_context(&context);
    av_parser_close(parser);
    return format;
}

bool bitstream_is_vp9_keyframe(const AVPacket *frame) {
    enum { PROFILE_3 = 0x30, SHOWS_EXISTING_OR_IS_INTER = 0x0c };
    const int head = frame->size ? frame->data[0] : 0;
    return head >> 6 == 2 && !(head & SHOWS_EXISTING_OR_IS_INTER >> ((head & PROFILE_3) == PROFILE_3));
}
