#include "video/decode/decoder.h"

#include "video/decode/damage.h"
#include "video/decode/luma.h"
#include "video/decode/nvdec.h"
#include "video/frame_limit.h"

#include <stdatomic.h>

/* A decoder that fails this often in a row, with no new input, is stuck. */
enum { MAX_FAILURES_IN_A_ROW = 100 };

const char nvdec_refusal[] = "NVDEC refused its codec, size or profile, or is out of memory or of sessions";

struct decoder {
    struct decoder_config config;
    AVCodecParameters *parameters;
    const AVCodec *codec;
    AVCodecContext *context;
    AVFrame *frame;
    struct luma_converter converter;
    struct damage damage;
    uint64_t sent;
    bool refreshed, was_corrupt;
    bool loss_pending;             /* it goes with the next packet that is not empty */
    _Atomic uint64_t refused_size; /* width << 32 | height, from any of FFmpeg's threads */

    struct nvdec nvdec;
    const char *software_reason; /* NULL while NVDEC is offered */
    /* While it is: whether it has decoded anything, and whether FFmpeg has asked it to. */
    bool proven, asked;
    bool suits_nvdec;
    /* The packet at which it moves waits until the old decoder has given up its frames. */
    bool is_moving;
    const char *next_reason;
    AVPacket *waiting;
};

static struct decoder *owner_of(const AVCodecContext *context) {
    return ((const struct sent_packet *)context->opaque)->owner;
}

static bool refuse_size(AVCodecContext *context) {
    struct decoder *self = owner_of(context);
    bool refuse = plane_size_too_large(context->width, context->height) ||
                  (int64_t)context->coded_width * context->coded_height > FRAME_LIMIT_PADDED_PIXELS;
    if (refuse)
        atomic_store(&self->refused_size, (uint64_t)max_int(context->width, context->coded_width) << 32 |
                                              (uint64_t)max_int(context->height, context->coded_height));
    return refuse;
}

/* Modern decoders ask this before they size their tables; older ones are stopped at the frame. If NVDEC then
 * fails to start, they ask again without it. */
static enum AVPixelFormat choose_format(AVCodecContext *context, const enum AVPixelFormat *formats) {
    struct decoder *self = owner_of(context);
    if (refuse_size(context))
        return AV_PIX_FMT_NONE;
    enum AVPixelFormat format = avcodec_default_get_format(context, formats);
    if (!context->hw_device_ctx)
        return format;
    self->asked = true;
    if (format == AV_PIX_FMT_CUDA)
        return format;
    /* FFmpeg's HEVC decoder crashes if it goes on in software, so another is started. */
    decoder_move(self, nvdec_refusal);
    return AV_PIX_FMT_NONE;
}

static int allocate_frame(AVCodecContext *context, AVFrame *frame, int flags) {
    const int code =
        refuse_size(context) ? AVERROR(ERANGE) : avcodec_default_get_buffer2(context, frame, flags);
    if (code == AVERROR(ENOMEM)) /* which some decoders pass on as invalid data */
        owner_of(context)->damage.no_memory = true;
    return code;
}

/* A packet's number travels through the decoder to its frame. */
#ifdef AV_CODEC_FLAG_COPY_OPAQUE
enum { CARRY_NUMBERS = AV_CODEC_FLAG_COPY_OPAQUE };
#define PUT_NUMBER(context, packet, number) ((packet)->opaque = (void *)(uintptr_t)(number))
#define NUMBER_OF(frame) ((uint64_t)(uintptr_t)(frame)->opaque)
#else
enum { CARRY_NUMBERS = 0 };
#define PUT_NUMBER(context, packet, number) ((context)->reordered_opaque = (int64_t)(number))
#define NUMBER_OF(frame) ((uint64_t)(frame)->reordered_opaque)
#endif

#ifdef AV_FRAME_FLAG_KEY
#define IS_KEY(frame) ((frame)->flags & AV_FRAME_FLAG_KEY)
#define IS_INTERLACED(frame) ((frame)->flags & AV_FRAME_FLAG_INTERLACED)
#define IS_TOP_FIRST(frame) ((frame)->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST)
#else
#define IS_KEY(frame) ((frame)->key_frame)
#define IS_INTERLACED(frame) ((frame)->interlaced_frame)
#define IS_TOP_FIRST(frame) ((frame)->top_field_first)
#endif

static bool is_dav1d(const struct decoder *self) {
    return !strcmp(self->codec->name, "libdav1d");
}

static int configure(struct decoder *self) {
    AVCodecContext *context = self->context = avcodec_alloc_context3(self->codec);
    int code = context ? avcodec_parameters_to_context(context, self->parameters) : AVERROR(ENOMEM);
    if (code < 0)
        return code;
    context->opaque = damage_init(&self->damage, self);
    self->damage.no_memory = false;
    context->get_format = choose_format;
    context->get_buffer2 = allocate_frame;
    /* Decoders that allocate their own frames obey only this, and do not tell the size. */
    if (!(self->codec->capabilities & AV_CODEC_CAP_DR1))
        context->max_pixels = FRAME_LIMIT_PADDED_PIXELS;
    context->pkt_timebase = self->config.unit;
    context->flags |= CARRY_NUMBERS | AV_CODEC_FLAG_UNALIGNED; /* or a left crop is rounded away */
    /* Or a later FFmpeg passes over the frames after a loss, which would then not be counted. */
    if (self->codec->id == AV_CODEC_ID_HEVC || self->refreshed)
        context->flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
    /* With several frames under way, it drops damaged ones without a word. Its threads still share each
     * frame. */
    if (is_dav1d(self))
        context->flags |= AV_CODEC_FLAG_LOW_DELAY;
    context->thread_count = self->software_reason ? self->config.threads : 1;
    if (!self->software_reason && !(context->hw_device_ctx = av_buffer_ref(self->nvdec.device)))
        return AVERROR(ENOMEM);
    return avcodec_open2(context, self->codec, NULL);
}

/* With no reason for software, it tries NVDEC. */
static int start(struct decoder *self, const char *software_reason, struct error *error) {
    const enum AVCodecID id = self->parameters->codec_id;
    avcodec_free_context(&self->context);
    nvdec_close(&self->nvdec);
    if (!software_reason) {
        software_reason = nvdec_open(&self->nvdec, self->config.gpu, id, self->config.choice);
        self->suits_nvdec = !software_reason;
    }
    if (software_reason && self->config.choice == DECODER_NVDEC)
        return FAIL(error, ENOTSUP, "decoder = nvdec, but %s", software_reason);
    self->software_reason = software_reason;
    self->asked = self->proven = false;
    if (!(self->codec = software_reason ? avcodec_find_decoder(id) : nvdec_find_decoder(id)))
        return FAIL(error, ENOTSUP, "this FFmpeg has no decoder for its video (%s)", avcodec_get_name(id));
    int code = configure(self);
    if (code >= 0)
        return 0;
    avcodec_free_context(&self->context);
    if (code == AVERROR(ENOMEM) || code == AVERROR(EAGAIN))
        return FAIL(error, ENOMEM, "out of memory, or of threads for the decoder");
    return FAIL(error, EIO, "cannot start the %s decoder: %s", self->codec->name, av_err2str(code));
}

static int prepare(struct decoder *self, struct error *error) {
    self->frame = av_frame_alloc();
    self->waiting = av_packet_alloc();
    self->parameters = avcodec_parameters_alloc();
    if (!self->frame || !self->waiting || !self->parameters ||
        avcodec_parameters_copy(self->parameters, self->config.codec) < 0)
        return FAIL_NO_MEMORY(error);
    return start(self, NULL, error);
}

int decoder_open(const struct decoder_config *config, struct decoder **decoder, struct error *error) {
    struct decoder *self = av_mallocz(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->config = *config;
    int status = prepare(self, error);
    if (status < 0)
        decoder_close(self);
    else
        *decoder = self;
    return status;
}

/* Where NVDEC runs out, software takes over. */
static bool is_out_of_memory(const struct decoder *self) {
    return self->software_reason && self->damage.no_memory;
}

/* Returns 0 if decoding can go on. */
static int judge_failure(struct decoder *self, int code, struct error *error) {
    uint64_t size = atomic_load(&self->refused_size);
    if (size)
        return frame_limit_check((int)(size >> 32), (int)(size & INT32_MAX), error);
    if (code == AVERROR(ERANGE))
        return FAIL(error, EFBIG, "a frame is larger than " FRAME_LIMIT_TEXT);
    if (code == AVERROR(ENOMEM) || is_out_of_memory(self))
        return FAIL_NO_MEMORY(error);
    damage_note_failure(&self->damage);
    if (is_dav1d(self) && !self->damage.draining) /* or it would refuse all that follows, keyframes too */
        avcodec_flush_buffers(self->context);
    return 0;
}

static int send_packet(struct decoder *self, AVPacket *packet) {
    AVCodecContext *context = self->context;
    if (packet) {
        const int delay = context->active_thread_type & FF_THREAD_FRAME ? context->thread_count - 1 : 0;
        context->opaque = damage_note_packet(&self->damage, self->sent, self->loss_pending, delay);
        self->loss_pending = false;
        PUT_NUMBER(context, packet, self->sent);
    } else {
        damage_note_draining(&self->damage);
    }
    ffmpeg_log_listen(NULL);
    return avcodec_send_packet(context, packet);
}

int decoder_send(struct decoder *decoder, AVPacket *packet, uint64_t number, bool damaged,
                 struct error *error) {
    decoder->loss_pending |= damaged;
    /* An empty packet repeats a frame in some containers, but FFmpeg would take it for the end. */
    if (!decoder->context || (packet && !packet->size))
        return 0;
    decoder->sent = number;
    const bool on_nvdec = packet && !decoder->software_reason;
    if (on_nvdec && nvdec_would_garble(decoder->parameters, packet)) {
        decoder->suits_nvdec = false;
        decoder_move(decoder, "NVDEC cannot decode H.264 that has no colour");
    }
    int code = decoder->is_moving ? 0 : send_packet(decoder, packet);
    if (on_nvdec && code < 0 && decoder->asked && !decoder->proven)
        decoder_move(decoder, nvdec_refusal);
    decoder->proven |= decoder->asked && code >= 0 && !decoder->is_moving;
    if (!decoder->is_moving)
        return code < 0 ? judge_failure(decoder, code, error) : 0;
    send_packet(decoder, NULL);
    return !packet || av_packet_ref(decoder->waiting, packet) == 0 ? 0 : FAIL_NO_MEMORY(error);
}

/* NVDEC may refuse the packet, which then waits again. */
static int finish_move(struct decoder *self, struct error *error) {
    AVPacket *packet = av_packet_clone(self->waiting);
    av_packet_unref(self->waiting);
    self->is_moving = false;
    int status = packet ? start(self, self->next_reason, error) : FAIL_NO_MEMORY(error);
    if (status == 0)
        status = decoder_send(self, packet, self->sent, false, error);
    av_packet_free(&packet);
    return status;
}

/* A later FFmpeg passes HEVC's flag on from frame to frame, so no intra refresh would seem to succeed. */
static bool is_newly_corrupt(struct decoder *self) {
    const bool is_inherited = self->was_corrupt && self->codec->id == AV_CODEC_ID_HEVC;
    self->was_corrupt = self->frame->flags & AV_FRAME_FLAG_CORRUPT;
    return self->was_corrupt && !is_inherited && !self->refreshed;
}

static int describe(struct decoder *self, struct decoded_frame *out, struct error *error) {
    const AVFrame *frame = self->frame;
    *out = (struct decoded_frame){.picture = frame,
                                  .timestamp = frame->best_effort_timestamp,
                                  .packet = NUMBER_OF(frame),
                                  .key = IS_KEY(frame),
                                  .is_interlaced = IS_INTERLACED(frame)};
    if (self->codec->id == AV_CODEC_ID_HEVC && IS_INTERLACED(frame))
        out->field = IS_TOP_FIRST(frame) ? TOP_FIELD : BOTTOM_FIELD;
    damage_note_frame(&self->damage, out->packet, is_newly_corrupt(self) || frame->decode_error_flags,
                      self->codec->id == AV_CODEC_ID_H264 && IS_INTERLACED(frame));
    if (is_out_of_memory(self))
        return FAIL_NO_MEMORY(error);
    int status = 0;
    if (frame->format == AV_PIX_FMT_CUDA) {
        out->luma = nvdec_luma(&self->nvdec, frame);
    } else {
        out->software_reason = self->software_reason;
        status = luma_extract(&self->converter, frame, &out->luma.plane, error);
    }
    return status < 0 ? status : 1;
}

static int finish(struct decoder *self, struct error *error) {
    damage_note_end(&self->damage);
    return atomic_load(&self->refused_size) || is_out_of_memory(self)
               ? judge_failure(self, AVERROR_EOF, error)
               : 0;
}

int decoder_receive(struct decoder *decoder, struct decoded_frame *frame, struct error *error) {
    int code = 0;
    for (int failures = 0; failures < MAX_FAILURES_IN_A_ROW; failures++) {
        code = decoder->context ? avcodec_receive_frame(decoder->context, decoder->frame) : AVERROR_EOF;
        if (code < 0 && decoder->is_moving) {
            int status = finish_move(decoder, error);
            if (status < 0)
                return status;
            continue;
        }
        if (code == AVERROR(EAGAIN))
            return 0;
        if (code == AVERROR_EOF)
            return finish(decoder, error);
        int status = code < 0 ? judge_failure(decoder, code, error)
                              : frame_limit_check(decoder->frame->width, decoder->frame->height, error);
        if (status < 0)
            return status;
        if (code == 0)
            return describe(decoder, frame, error);
    }
    return FAIL(error, EIO, "cannot decode: %s", av_err2str(code));
}

void decoder_accept_refresh(struct decoder *decoder) {
    decoder->refreshed = true;
    if (decoder->context)
        decoder->context->flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
}

bool decoder_is_software(const struct decoder *decoder) {
    return decoder->software_reason && !decoder->is_moving;
}

bool decoder_suits_nvdec(const struct decoder *decoder) {
    return decoder->suits_nvdec;
}

bool decoder_has_nvdec(const struct decoder *decoder) {
    return decoder->proven;
}

bool decoder_is_unused(const struct decoder *decoder) {
    return !decoder->sent;
}

bool decoder_reorders(const struct decoder *decoder) {
    return decoder->is_moving || (decoder->context && decoder->context->has_b_frames);
}

void decoder_move(struct decoder *decoder, const char *software_reason) {
    decoder->is_moving = !software_reason != !decoder->software_reason;
    decoder->next_reason = software_reason;
    if (!decoder->is_moving)
        decoder->software_reason = software_reason;
}

bool decoder_take_over(struct decoder *decoder, const struct decoder *successor) {
    const AVCodecParameters *own = decoder->parameters;
    const AVCodecParameters *other = successor->parameters;
    if (own->codec_id != other->codec_id || av_cmp_q(decoder->config.unit, successor->config.unit) ||
        own->extradata_size != other->extradata_size ||
        (own->extradata_size && memcmp(own->extradata, other->extradata, (size_t)own->extradata_size) != 0))
        return false;
    memset(&decoder->damage, 0, sizeof decoder->damage);
    decoder->context->opaque = damage_init(&decoder->damage, decoder);
    decoder->sent = 0;
    decoder->refreshed = decoder->was_corrupt = decoder->loss_pending = false;
    return true;
}

uint64_t decoder_last_damage(const struct decoder *decoder) {
    return decoder->damage.latest;
}

void decoder_close(struct decoder *decoder) {
    if (!decoder)
        return;
    av_frame_free(&decoder->frame);
    av_packet_free(&decoder->waiting);
    avcodec_free_context(&decoder->context);
    avcodec_parameters_free(&decoder->parameters);
    nvdec_close(&decoder->nvdec);
    luma_converter_free(&decoder->converter);
    av_free(decoder);
}
