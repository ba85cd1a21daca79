/* libFuzzer's target for what is read from compressed video, and for the recovery that rests on it. The input
 * is the codec in one byte, a piece of extradata, and a piece for each packet, which begins with its flags.
 */
#include "video/bitstream.h"
#include "fuzz/input.h"
#include "fuzz/targets.h"
#include "video/decode/nvdec.h"
#include "video/decode/recovery.h"
#include "video/ffmpeg_log.h"

enum { KEY = 1, SKIPPED = 2, DAMAGED = 4, KEYFRAME_EXPECTED = 8, DECODER_COMPLAINED = 16 };
enum { MAX_PACKETS = 48 };

static size_t find_unit_slowly(struct input bytes, size_t from) {
    for (; from + START_CODE_BYTES + UNIT_HEAD_BYTES <= bytes.size; from++)
        if (!memcmp(bytes.data + from, "\0\0\1", START_CODE_BYTES))
            return from;
    return bytes.size;
}

static void check_units(enum AVCodecID codec, struct input bytes) {
    for (size_t from = 0; from < bytes.size;) {
        const size_t at = bitstream_find_unit(bytes.data, bytes.size, from);
        REQUIRE(at == find_unit_slowly(bytes, from));
        from = at + START_CODE_BYTES;
        if (at < bytes.size && bitstream_has_units(codec)) {
            const struct unit unit = bitstream_classify(codec, bytes.data + from);
            REQUIRE(unit.key == KEY_NONE || unit.kind >= UNIT_FIRST_SLICE);
        }
    }
}

/* On copies with no padding, so that the sanitizer sees a read of one byte too many. */
static struct frame_prefix check_parsers(const AVCodecParameters *padded, struct input bytes) {
    AVCodecParameters codec = *padded;
    codec.extradata = av_memdup(padded->extradata, (size_t)padded->extradata_size);
    const AVPacket packet = {.data = av_memdup(bytes.data, bytes.size), .size = (int)bytes.size};
    check_units(codec.codec_id, (struct input){packet.data, bytes.size});
    struct frame_prefix prefix = {0};
    if (codec.codec_id == AV_CODEC_ID_H264 || codec.codec_id == AV_CODEC_ID_HEVC)
        prefix = bitstream_read_prefix(&codec, &packet);
    REQUIRE(prefix.parameter_bytes <= bytes.size);
    REQUIRE(prefix.refresh_frames >= -1 && prefix.refresh_frames <= UINT16_MAX);
    REQUIRE(!nvdec_would_garble(&codec, &packet) || codec.codec_id == AV_CODEC_ID_H264);
    bitstream_is_vp9_keyframe(&packet);
    av_free(packet.data);
    av_free(codec.extradata);
    return prefix;
}

/* Returns whether the packet is shown. */
static bool judge(struct recovery *recovery, struct input piece, uint64_t number, uint64_t *damage) {
    const int flags = input_byte(&piece);
    const struct frame_prefix prefix = check_parsers(recovery->codec, piece);
    AVPacket *packet = av_packet_alloc();
    REQUIRE(av_new_packet(packet, (int)piece.size) == 0);
    memcpy(packet->data, piece.data, piece.size);
    packet->flags = flags & KEY ? AV_PKT_FLAG_KEY : 0;
    const struct packet_facts facts = {.skipped = (flags & SKIPPED) != 0,
                                       .damaged = flags & DAMAGED,
                                       .keyframe_expected = flags & KEYFRAME_EXPECTED};
    const bool was_joining = recovery->joining || facts.skipped;
    const enum packet_use use = recovery_judge(recovery, packet, &facts, number, *damage);
    if (flags & KEY && prefix.refresh_frames <= 0)
        REQUIRE(use == PACKET_SHOW);
    else
        REQUIRE(was_joining ? use != PACKET_SHOW : use >= PACKET_SHOW);
    REQUIRE(use != PACKET_SHOW_REFRESHED || !(facts.damaged || facts.skipped));
    REQUIRE(!recovery->primer || use != PACKET_DROP);
    if (flags & (DAMAGED | DECODER_COMPLAINED))
        *damage = number;
    av_packet_free(&recovery->primer);
    av_packet_free(&packet);
    return use >= PACKET_SHOW;
}

bool fuzz_bitstream(const uint8_t *data, size_t size) {
    static const enum AVCodecID codecs[] = {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_MPEG4,
                                            AV_CODEC_ID_VP9};
    ffmpeg_log_listen(NULL);
    struct input input = {data, size};
    AVCodecParameters *codec = avcodec_parameters_alloc();
    codec->codec_type = AVMEDIA_TYPE_VIDEO;
    codec->codec_id = codecs[input_byte(&input) % COUNT_OF(codecs)];
    const struct input extradata = input_piece(&input);
    if (extradata.size) {
        codec->extradata = av_mallocz(extradata.size + AV_INPUT_BUFFER_PADDING_SIZE);
        codec->extradata_size = (int)extradata.size;
        memcpy(codec->extradata, extradata.data, extradata.size);
    }
    struct recovery recovery = {.codec = codec, .joining = true};
    bool shown = false;
    for (uint64_t number = 1, damage = 0; input.size && number <= MAX_PACKETS; number++)
        shown |= judge(&recovery, input_piece(&input), number, &damage);
    recovery_free(&recovery);
    avcodec_parameters_free(&codec);
    return shown;
}
