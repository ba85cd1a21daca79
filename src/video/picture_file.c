#include "video/picture_file.h"

#include "base/integer.h"

#include <libavcodec/avcodec.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
#include <stdbool.h>

/* About what libjpeg calls a quality of 80. */
enum { JPEG_QUANTISER = 4 };

const char *const picture_format_names[PICTURE_FORMATS] = {"jpeg", "png"};

void picture_fit(const AVFrame *frame, int max_width, int *width, int *height) {
    *width = max_width ? min_int(frame->width, max_width) : frame->width;
    *height = max_int(1, (int)av_rescale(frame->height, *width, frame->width));
}

/* JPEG has the colours of BT.601 in the full range, whatever the video has. */
static int convert(const AVFrame *from, AVFrame *to, struct error *error) {
    struct SwsContext *scaler = sws_getContext(from->width, from->height, from->format, to->width, to->height,
                                               to->format, SWS_AREA | SWS_ACCURATE_RND, NULL, NULL, NULL);
    if (!scaler)
        return FAIL(error, ENOTSUP, "frames in the format %s cannot be converted",
                    av_get_pix_fmt_name(from->format));
    const bool is_grey = av_pix_fmt_desc_get(from->format)->nb_components < 3;
    const bool is_full = from->color_range == AVCOL_RANGE_JPEG || (is_grey && !from->color_range);
    sws_setColorspaceDetails(scaler, sws_getCoefficients((int)from->colorspace), is_full,
                             sws_getCoefficients(SWS_CS_ITU601), true, 0, 1 << 16, 1 << 16);
    const int code = sws_scale_frame(scaler, to, from);
    sws_freeContext(scaler);
    return code < 0 ? FAIL(error, EIO, "cannot convert the frame: %s", av_err2str(code)) : 0;
}

static int compress(AVFrame *frame, enum picture_format format, AVPacket *file, struct error *error) {
    const AVCodec *codec = avcodec_find_encoder(format == PICTURE_PNG ? AV_CODEC_ID_PNG : AV_CODEC_ID_MJPEG);
    if (!codec)
        return FAIL(error, ENOTSUP, "this FFmpeg cannot write %s", picture_format_names[format]);
    AVCodecContext *encoder = avcodec_alloc_context3(codec);
    if (!encoder)
        return FAIL_NO_MEMORY(error);
    encoder->width = frame->width;
    encoder->height = frame->height;
    encoder->pix_fmt = frame->format;
    encoder->color_range = frame->color_range;
    encoder->time_base = (AVRational){1, 1};
    encoder->flags |= AV_CODEC_FLAG_QSCALE | AV_CODEC_FLAG_BITEXACT;
    encoder->global_quality = frame->quality = JPEG_QUANTISER * FF_QP2LAMBDA;
    encoder->compression_level = 1;
    int code = avcodec_open2(encoder, codec, NULL);
    if (code == 0)
        code = avcodec_send_frame(encoder, frame);
    if (code == 0)
        code = avcodec_receive_packet(encoder, file);
    avcodec_free_context(&encoder);
    return code < 0 ? FAIL(error, EIO, "cannot encode the picture: %s", av_err2str(code)) : 0;
}

int picture_encode(const AVFrame *frame, enum picture_format format, int max_width, AVPacket *file,
                   struct error *error) {
    AVFrame *converted = av_frame_alloc();
    if (!converted)
        return FAIL_NO_MEMORY(error);
    converted->format = format == PICTURE_PNG ? AV_PIX_FMT_RGB24 : AV_PIX_FMT_YUVJ420P;
    converted->color_range = AVCOL_RANGE_JPEG;
    picture_fit(frame, max_width, &converted->width, &converted->height);
    int status = convert(frame, converted, error);
    if (status == 0)
        status = compress(converted, format, file, error);
    av_frame_free(&converted);
    return status;
}

AVFrame *picture_copy(const AVFrame *frame) {
    AVFrame *copy = av_frame_alloc();
    if (!copy)
        return NULL;
    copy->format = frame->format;
    copy->width = frame->width;
    copy->height = frame->height;
    copy->colorspace = frame->colorspace;
    copy->color_range = frame->color_range;
    if (av_frame_get_buffer(copy, 0) < 0 || av_frame_copy(copy, frame) < 0)
        av_frame_free(&copy);
    return copy;
}
