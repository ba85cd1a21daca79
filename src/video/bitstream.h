/* The little that must be known of compressed video before it is decoded. Any thread. */
#pragma once

#include <libavcodec/avcodec.h>
#include <stdbool.h>

/* A unit is what follows a start code: a NAL unit in H.264 and HEVC. */
enum unit_kind {
    UNIT_OTHER,
    UNIT_PREFIX,     /* it belongs to the picture that follows it */
    UNIT_PARAMETERS, /* likewise; a decoder cannot start without these */
    UNIT_FIRST_SLICE,
    UNIT_LATER_SLICE,
};

enum key_kind {
    KEY_NONE,
    KEY_INTRA, /* the picture stands alone, but later ones may refer past it */
    KEY_CLEAN,
};

struct unit {
    enum unit_kind kind;
    enum key_kind key;
};

enum { START_CODE_BYTES = 3, UNIT_HEAD_BYTES = 3 };

/* Whether the codec's units are known here: H.264, HEVC and MPEG-4 part 2. */
bool bitstream_has_units(enum AVCodecID codec);

/* Returns the offset of the first start code from `from` on that has a unit's head after it, or `size`. */
size_t bitstream_find_unit(const uint8_t *data, size_t size, size_t from);

/* `head` is UNIT_HEAD_BYTES long. */
struct unit bitstream_classify(enum AVCodecID codec, const uint8_t *head);

/* What a frame of H.264 or HEVC says before its first slice. */
struct frame_prefix {
    size_t parameter_bytes; /* if not 0, so many bytes from its start hold parameter sets, with start codes */
    int refresh_frames;     /* from H.264's recovery point: the picture is whole so many later; or -1 */
    bool has_parameters, has_all_parameters;
    bool is_idr;       /* no later frame needs an earlier one */
    bool is_cra;       /* in HEVC: only frames that are shown before it do */
    bool is_reference; /* in HEVC, for frames of its own temporal layer */
    int layer;         /* HEVC's temporal one */
};

struct frame_prefix bitstream_read_prefix(const AVCodecParameters *codec, const AVPacket *frame);

/* What the parameter sets in a frame or in the container's header say. Either is 0 if they do not. */
struct declared_format {
    int pixels;     /* of a frame */
    int frame_rate; /* rounded up */
};

struct declared_format bitstream_read_format(const AVCodecParameters *codec, const AVPacket *frame);

bool bitstream_is_vp9_keyframe(const AVPacket *frame);
