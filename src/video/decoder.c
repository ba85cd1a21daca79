#include "video/decoder.h"

#include "video/frame_limit.h"

#include <libavcodec/avcodec.h>
#include <stdatomic.h>

/* A decoder that fails this often in a row, with no new input, is stuck. */
enum { MAX_FAILURES_IN_A_ROW = 100 };

struct decoder {
    AVCodecContext *context;
    uint64_t damage;
    _Atomic uint64_t refused_size; /* width << 32 | height, from any of FFmpeg's threads */
};

static bool refuse_size(AVCodecContext *context) {
    struct decoder *self = context->opaque;
    bool refuse = plane_size_too_large(context->width, context->height) ||
                  (int64_t)context->coded_width * context->coded_height > FRAME_LIMIT_PADDED_PIXELS;
    if (refuse)
        atomic_store(&self->refused_size, (uint64_t)max_int(context->width, context->coded_width) << 32 |
                                              (uint64_t)max_int(context->height, context->coded_height));
    return refuse;
}

/* Modern decoders ask this before they size their tables; older ones are stopped at the frame. */
static enum AVPixelFormat choose_format(AVCodecContext *context, const enum AVPixelFormat *formats) {
    return refuse_size(context) ? AV_PIX_FMT_NONE : avcodec_default_get_format(context, formats);
}

static int allocate_frame(AVCodecContext *context, AVFrame *frame, int flags) {
    return refuse_size(context) ? AVERROR(ERANGE) : avcodec_default_get_buffer2(context, frame, flags);
}

static int configure(struct decoder *self, const AVCodec *codec, const AVStream *stream, int threads,
                     bool live) {
    AVCodecContext *context = self->context = avcodec_alloc_context3(codec);
    int code = context ? avcodec_parameters_to_context(context, stream->codecpar) : AVERROR(ENOMEM);
    if (code < 0)
        return code;
    context->opaque = self;
    context->get_format = choose_format;
    context->get_buffer2 = allocate_frame;
    /* Decoders that allocate their own frames obey only this, and do not tell the size. */
    if (!(codec->capabilities & AV_CODEC_CAP_DR1))
        context->max_pixels = FRAME_LIMIT_PADDED_PIXELS;
    context->pkt_timebase = stream->time_base;
    context->flags |= AV_CODEC_FLAG_UNALIGNED; /* or a left crop is rounded away */
    context->thread_count = threads;
    context->thread_type = live ? FF_THREAD_SLICE : FF_THREAD_FRAME | FF_THREAD_SLICE;
    return avcodec_open2(context, codec, NULL);
}

int decoder_open(const AVStream *stream, int threads, bool live, struct decoder **decoder,
                 struct error *error) {
    const char *name = avcodec_get_name(stream->codecpar->codec_id);
    const AVCodec *codec = avcodec_find_decoder(stream->codecpar->codec_id);
    if (!codec)
        return FAIL(error, ENOTSUP, "this FFmpeg has no decoder for its video (%s)", name);
    struct decoder *self = av_mallocz(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    int code = configure(self, codec, stream, threads, live);
    if (code < 0) {
        decoder_close(self);
        return FAIL(error, EIO, "cannot start the %s decoder: %s", name, av_err2str(code));
    }
    *decoder = self;
    return 0;
}

/* Returns 0 if decoding can go on. */
static int judge_failure(struct decoder *self, int code, struct error *error) {
    uint64_t size = atomic_load(&self->refused_size);
    if (size)
        return frame_limit_check((int)(size >> 32), (int)(size & INT32_MAX), error);
    if (code == AVERROR(ERANGE))
        return FAIL(error, EFBIG, "a frame is larger than " FRAME_LIMIT_TEXT);
    if (code == AVERROR(ENOMEM))
        return FAIL_NO_MEMORY(error);
    self->damage++;
    return 0;
}

int decoder_send(struct decoder *decoder, const AVPacket *packet, struct error *error) {
    /* An empty packet repeats a frame in some containers, but FFmpeg would take it for the end. */
    if (packet && !packet->size)
        return 0;
    int code = avcodec_send_packet(decoder->context, packet);
    return code < 0 ? judge_failure(decoder, code, error) : 0;
}

int decoder_receive(struct decoder *decoder, AVFrame *frame, struct error *error) {
    int code = 0;
    for (int failures = 0; failures < MAX_FAILURES_IN_A_ROW; failures++) {
        code = avcodec_receive_frame(decoder->context, frame);
        if (code == AVERROR(EAGAIN))
            return 0;
        if (code == AVERROR_EOF)
            return atomic_load(&decoder->refused_size) ? judge_failure(decoder, code, error) : 0;
        int status = code < 0 ? judge_failure(decoder, code, error)
                              : frame_limit_check(frame->width, frame->height, error);
        if (status < 0)
            return status;
        if (code == 0) {
            decoder->damage += frame->decode_error_flags || frame->flags & AV_FRAME_FLAG_CORRUPT;
            return 1;
        }
    }
    return FAIL(error, EIO, "cannot decode: %s", av_err2str(code));
}

uint64_t decoder_damage(const struct decoder *decoder) {
    return decoder->damage;
}

void decoder_close(struct decoder *decoder) {
    if (decoder)
        avcodec_free_context(&decoder->context);
    av_free(decoder);
}
