#include "video/decode/nvdec.h"

/* FFmpeg's header then takes these for CUDA's own. */
#define CUDA_VERSION 12000
typedef cuda_context CUcontext;
typedef cuda_stream CUstream;

#include <dlfcn.h>
#include <libavutil/hwcontext.h>
#include <libavutil/hwcontext_cuda.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/pixdesc.h>

static bool has_nvdec(const AVCodec *codec) {
    const AVCodecHWConfig *config = NULL;
    for (int i = 0; (config = avcodec_get_hw_config(codec, i)); i++)
        if (config->pix_fmt == AV_PIX_FMT_CUDA && config->methods & AV_CODEC_HW_CONFIG_METHOD_HW_DEVICE_CTX)
            return true;
    return false;
}

/* The older standards leave the inverse transform's rounding to the decoder. */
static bool decodes_exactly(enum AVCodecID codec) {
    return codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC || codec == AV_CODEC_ID_VP8 ||
           codec == AV_CODEC_ID_VP9;
}

/* FFmpeg loads it late, and then reports only that the decoder did not start. It stays loaded. */
static bool has_library(void) {
    return dlopen("libnvcuvid.so.1", RTLD_LAZY);
}

const AVCodec *nvdec_find_decoder(enum AVCodecID id) {
    const AVCodec *codec = NULL;
    for (void *position = NULL; (codec = av_codec_iterate(&position));)
        if (codec->id == id && av_codec_is_decoder(codec) && !codec->wrapper_name && has_nvdec(codec))
            break;
    return codec;
}

/* NULL if this FFmpeg cannot use CUDA. */
static AVBufferRef *share_context(const struct gpu_device *gpu, cuda_stream stream) {
    AVBufferRef *device = av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA);
    if (!device)
        return NULL;
    AVCUDADeviceContext *shared = ((AVHWDeviceContext *)device->data)->hwctx;
    shared->cuda_ctx = gpu->context;
    shared->stream = stream;
    if (av_hwdevice_ctx_init(device) < 0)
        av_buffer_unref(&device);
    return device;
}

const char *nvdec_open(struct nvdec *nvdec, const struct gpu_device *gpu, enum AVCodecID codec,
                       enum decoder_choice choice) {
    if (choice == DECODER_SOFTWARE)
        return "the stream's options ask for software";
    if (!gpu)
        return "the search is not on a GPU";
    if (!nvdec_find_decoder(codec))
        return "this FFmpeg has no NVDEC for this codec";
    if (choice == DECODER_AUTO && codec == AV_CODEC_ID_AV1)
        return "AV1 is given to NVDEC only with decoder = nvdec, as not every GPU decodes it";
    if (choice == DECODER_AUTO && !decodes_exactly(codec))
        return "NVDEC would round this codec's pixels differently";
    if (!has_library())
        return "the NVIDIA driver's libnvcuvid.so.1 is missing; a container needs the driver capability "
               "'video'";
    nvdec->gpu = gpu;
    gpu_device_bind(gpu);
    struct error error;
    if (gpu_stream_create(&nvdec->stream, &error) < 0)
        return "the GPU has no room for another stream";
    nvdec->device = share_context(gpu, nvdec->stream);
    return nvdec->device ? NULL : "this FFmpeg cannot use CUDA";
}

static bool is_monochrome_sps(const uint8_t *unit, const uint8_t *end) {
    enum { SPS = 7, HIGH_PROFILE = 100 };
    if (end - unit < 6 || (unit[0] & 0x1f) != SPS || unit[1] < HIGH_PROFILE)
        return false;
    /* Two Exp-Golomb numbers: the set's own, and the chroma format, in which 0 is a single set bit. */
    unsigned bits = AV_RB16(unit + 4);
    int zeros = 15 - av_log2(bits);
    return zeros < 7 && bits >> (14 - 2 * zeros) & 1;
}

/* Looks at what comes before the first slice. */
static bool holds_monochrome_sps(const uint8_t *data, int size) {
    enum { FIRST_NON_SLICE = 6 };
    const uint8_t *end = data + size;
    for (const uint8_t *unit = data; (unit = memmem(unit, (size_t)(end - unit), "\0\0\1", 3));) {
        unit += 3;
        if (unit == end || (*unit & 0x1f) < FIRST_NON_SLICE)
            return false;
        if (is_monochrome_sps(unit, end))
            return true;
    }
    return false;
}

bool nvdec_would_garble(const AVCodecParameters *codec, const AVPacket *packet) {
    enum { AVCC_VERSION = 1, AVCC_FIRST_SPS = 8 };
    if (codec->codec_id != AV_CODEC_ID_H264)
        return false;
    const uint8_t *extra = codec->extradata;
    if (codec->extradata_size > AVCC_FIRST_SPS && *extra == AVCC_VERSION)
        return is_monochrome_sps(extra + AVCC_FIRST_SPS, extra + codec->extradata_size);
    return (extra && holds_monochrome_sps(extra, codec->extradata_size)) ||
           holds_monochrome_sps(packet->data, packet->size);
}

struct luma nvdec_luma(const struct nvdec *nvdec, const AVFrame *frame) {
    const AVHWFramesContext *frames = (const AVHWFramesContext *)frame->hw_frames_ctx->data;
    int step = av_pix_fmt_desc_get(frames->sw_format)->comp[0].step;
    /* FFmpeg has cropped only the right and bottom. Deep samples have their top bits in the second byte. */
    int left = (int)frame->crop_left;
    int top = (int)frame->crop_top;
    const uint8_t *first = frame->data[0] + top * frame->linesize[0] + left * step + (step - 1);
    return (struct luma){{first, frame->linesize[0], frame->width - left, frame->height - top},
                         nvdec->stream,
                         .gpu_step = step};
}

/* The pool's device has the default stream, as the decoder's own ends with the decoder. */
static void fit_pool(const struct gpu_device *gpu, const AVHWFramesContext *like, AVBufferRef **pool) {
    AVHWFramesContext *frames = *pool ? (AVHWFramesContext *)(*pool)->data : NULL;
    if (frames && frames->width == like->width && frames->height == like->height &&
        frames->sw_format == like->sw_format)
        return;
    av_buffer_unref(pool);
    AVBufferRef *device = share_context(gpu, NULL);
    *pool = device ? av_hwframe_ctx_alloc(device) : NULL;
    av_buffer_unref(&device);
    if (!*pool)
        return;
    frames = (AVHWFramesContext *)(*pool)->data;
    frames->format = AV_PIX_FMT_CUDA;
    frames->sw_format = like->sw_format;
    frames->width = like->width;
    frames->height = like->height;
    if (av_hwframe_ctx_init(*pool) < 0)
        av_buffer_unref(pool);
}

AVFrame *nvdec_copy(const struct gpu_device *gpu, const AVFrame *frame, AVBufferRef **pool) {
    const AVHWFramesContext *surfaces = (const AVHWFramesContext *)frame->hw_frames_ctx->data;
    gpu_device_bind(gpu);
    fit_pool(gpu, surfaces, pool);
    AVFrame *copy = *pool ? av_frame_alloc() : NULL;
    if (!copy || av_hwframe_get_buffer(*pool, copy, 0) < 0 || av_hwframe_transfer_data(copy, frame, 0) < 0 ||
        av_frame_copy_props(copy, frame) < 0) {
        av_frame_free(&copy);
        return NULL;
    }
    copy->width = frame->width;
    copy->height = frame->height;
    return copy;
}

/* FFmpeg's copies round the chroma's height down. */
static void fill_last_chroma_row(AVFrame *frame) {
    const int last = frame->height / 2;
    if (frame->height % 2 == 0 || !last || !av_pix_fmt_desc_get(frame->format)->log2_chroma_h)
        return;
    for (int plane = 1; frame->data[plane]; plane++) {
        uint8_t *row = frame->data[plane] + (ptrdiff_t)last * frame->linesize[plane];
        memcpy(row, row - frame->linesize[plane], (size_t)frame->linesize[plane]);
    }
}

int nvdec_download(AVFrame **frame, struct error *error) {
    AVFrame *on_host = av_frame_alloc();
    int code = on_host ? av_hwframe_transfer_data(on_host, *frame, 0) : AVERROR(ENOMEM);
    if (code >= 0) {
        fill_last_chroma_row(on_host);
        code = av_frame_copy_props(on_host, *frame);
    }
    if (code >= 0)
        code = av_frame_apply_cropping(on_host, AV_FRAME_CROP_UNALIGNED);
    av_frame_free(frame);
    *frame = on_host;
    return code < 0 ? FAIL(error, EIO, "cannot copy the frame from the GPU: %s", av_err2str(code)) : 0;
}

void nvdec_close(struct nvdec *nvdec) {
    av_buffer_unref(&nvdec->device);
    if (nvdec->stream) {
        gpu_device_bind(nvdec->gpu);
        cuda.stream_destroy(nvdec->stream);
    }
    *nvdec = (struct nvdec){0};
}
