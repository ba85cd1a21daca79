#include "video/decode/refresh_detector.h"

#include "video/ffmpeg_log.h"
#include "video/frame_limit.h"

#include <libavutil/pixdesc.h>

enum {
    /* In the whole process. Any camera that is joined between keyframes gets one, and hundreds may start at
       once. */
    MAX_DETECTORS = 8,
    MAX_NEW_FRAMES = 20, /* from one packet: its own, and stand-ins for the references that it lacks */
    /* Encoders let a little leak into what they have refreshed. */
    LEVELS_ALLOWED = 16,
    PIXELS_FOR_EACH_STRAY = 1000,
    /* A frame may refer past the one before it. */
    AGREEMENTS_NEEDED = 3,
    /* HEVC predicts vectors from the frame before, and both decoders get those wrong alike. They heal with
     * the next pass, so the agreement must last as long as it took to come, up to this many frames. */
    MOST_AGREEMENTS_NEEDED = 32,
};

struct bound {
    struct decoding_log log; /* first, so that it leads back here */
    AVCodecContext *context;
    AVFrame *output;
    AVFrame *fresh[MAX_NEW_FRAMES];
    int fresh_count;
};

struct refresh_detector {
    struct bound bounds[2];
    atomic_bool no_memory;
    bool primed;
    int frames, agreements;
};

static atomic_int at_work;

static int allocate_frame(AVCodecContext *context, AVFrame *frame, int flags) {
    struct bound *bound = context->opaque;
    const int code = avcodec_default_get_buffer2(context, frame, flags);
    if (code >= 0 && bound->fresh_count < MAX_NEW_FRAMES &&
        (bound->fresh[bound->fresh_count] = av_frame_clone(frame)))
        bound->fresh_count++;
    return code;
}

static bool open_bound(struct bound *bound, const AVCodecParameters *parameters, atomic_bool *no_memory) {
    const AVCodec *codec = avcodec_find_decoder(parameters->codec_id);
    AVCodecContext *context = bound->context = avcodec_alloc_context3(codec);
    if (!codec || !context || !(bound->output = av_frame_alloc()) ||
        avcodec_parameters_to_context(context, parameters) < 0)
        return false;
    bound->log.no_memory = no_memory;
    context->opaque = bound;
    context->get_buffer2 = allocate_frame;
    context->max_pixels = FRAME_LIMIT_PADDED_PIXELS;
    context->flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
    return avcodec_open2(context, codec, NULL) >= 0;
}

static int depth_of(const AVFrame *frame) {
    return av_pix_fmt_desc_get(frame->format)->comp[0].depth;
}

/* These are the decoder's own references, so what it decodes next is built on this. */
static void paint(AVFrame *frame, bool white) {
    const int depth = depth_of(frame);
    for (int y = 0; y < frame->height; y++) {
        uint8_t *row = frame->data[0] + (ptrdiff_t)y * frame->linesize[0];
        if (depth == 8)
            memset(row, white ? UINT8_MAX : 0, (size_t)frame->width);
        for (int x = 0; depth > 8 && x < frame->width; x++)
            ((uint16_t *)(void *)row)[x] = (uint16_t)(white ? (1 << depth) - 1 : 0);
    }
}

static int level_at(const AVFrame *frame, int depth, int x, int y) {
    const uint8_t *row = frame->data[0] + (ptrdiff_t)y * frame->linesize[0];
    return depth == 8 ? row[x] : ((const uint16_t *)(const void *)row)[x] >> (depth - 8);
}

static bool agree(const AVFrame *a, const AVFrame *b) {
    if (a->width != b->width || a->height != b->height || a->format != b->format)
        return false;
    const int depth = depth_of(a);
    int allowed = a->width * a->height / PIXELS_FOR_EACH_STRAY;
    for (int y = 0; y < a->height && allowed >= 0; y++)
        for (int x = 0; x < a->width; x++)
            allowed -= abs(level_at(a, depth, x, y) - level_at(b, depth, x, y)) > LEVELS_ALLOWED;
    return allowed >= 0;
}

static bool receive_pair(struct refresh_detector *self) {
    const bool black = avcodec_receive_frame(self->bounds[0].context, self->bounds[0].output) >= 0;
    return avcodec_receive_frame(self->bounds[1].context, self->bounds[1].output) >= 0 && black;
}

bool refresh_detector_feed(struct refresh_detector *detector, const AVPacket *packet) {
    struct bound *bounds = detector->bounds;
    /* What a decoder makes up for missing or damaged data is the same in both, so it is painted over. */
    bool made_up = !detector->primed;
    for (int i = 0; i < 2; i++)
        made_up |= avcodec_send_packet(bounds[i].context, packet) < 0;
    while (receive_pair(detector))
        detector->agreements = agree(bounds[0].output, bounds[1].output) ? detector->agreements + 1 : 0;
    detector->primed |= bounds[0].fresh_count > 0;
    for (int i = 0; i < 2; i++)
        made_up |= atomic_exchange(&bounds[i].log.damage, false);
    for (int i = 0; i < 2; i++)
        for (; bounds[i].fresh_count; av_frame_free(&bounds[i].fresh[--bounds[i].fresh_count]))
            if (made_up)
                paint(bounds[i].fresh[bounds[i].fresh_count - 1], i);
    if (made_up)
        detector->agreements = 0;
    const bool is_hevc = bounds[0].context->codec_id == AV_CODEC_ID_HEVC;
    const int taken = ++detector->frames - detector->agreements;
    return detector->agreements >= av_clip(is_hevc ? taken : 0, AGREEMENTS_NEEDED, MOST_AGREEMENTS_NEEDED);
}

struct refresh_detector *refresh_detector_open(const AVCodecParameters *codec, const AVPacket *primer) {
    struct refresh_detector *self =
        atomic_fetch_add(&at_work, 1) < MAX_DETECTORS ? av_mallocz(sizeof *self) : NULL;
    if (!self) {
        at_work--;
        return NULL;
    }
    if (!open_bound(&self->bounds[0], codec, &self->no_memory) ||
        !open_bound(&self->bounds[1], codec, &self->no_memory)) {
        refresh_detector_close(self);
        return NULL;
    }
    refresh_detector_feed(self, primer);
    return self;
}

void refresh_detector_close(struct refresh_detector *detector) {
    if (!detector)
        return;
    for (int i = 0; i < 2; i++) {
        av_frame_free(&detector->bounds[i].output);
        avcodec_free_context(&detector->bounds[i].context);
    }
    av_free(detector);
    at_work--;
}
