#include "cli/render/video_writer.h"

#include <libavutil/avstring.h>
#include <libswscale/swscale.h>
#include <math.h>

/* Frames keep their own times, to a millisecond. */
enum { TICKS_PER_SECOND = 1000, NOMINAL_RATE = 25 };

static int check(int code, struct error *error) {
    return code < 0 ? FAIL(error, EIO, "cannot write it: %s", av_err2str(code)) : 0;
}

int video_writer_prepare(struct video_writer *writer, const char *path, struct error *error) {
    char *url = av_asprintf("file:%s", path);
    avformat_alloc_output_context2(&writer->file, NULL, NULL, url);
    av_free(url);
    if (!writer->file || !av_match_name(writer->file->oformat->name, "mp4,mov,matroska,webm"))
        return FAIL(error, EINVAL, "its name must end in .mp4, .mov, .mkv, .webm or .png");
    return 0;
}

static int open_encoder(struct video_writer *self, int width, int height, AVRational pixel_aspect,
                        struct error *error) {
    const AVCodec *codec = avcodec_find_encoder(self->file->oformat->video_codec);
    if (!codec)
        return FAIL(error, EINVAL, "this FFmpeg has no encoder for such a file");
    AVCodecContext *encoder = self->encoder = avcodec_alloc_context3(codec);
    self->frame = av_frame_alloc();
    self->packet = av_packet_alloc();
    if (!encoder || !self->frame || !self->packet)
        return FAIL_NO_MEMORY(error);
    self->frame->width = encoder->width = FFALIGN(width, 2);
    self->frame->height = encoder->height = FFALIGN(height, 2);
    self->frame->format = encoder->pix_fmt = AV_PIX_FMT_YUV420P;
    self->frame->sample_aspect_ratio = encoder->sample_aspect_ratio = pixel_aspect;
    encoder->colorspace = AVCOL_SPC_SMPTE170M; /* which is what libswscale makes */
    encoder->time_base = (AVRational){1, TICKS_PER_SECOND};
    encoder->framerate = (AVRational){NOMINAL_RATE, 1};
    encoder->thread_count = 0;
    encoder->max_b_frames = 0;
    encoder->flags |= self->file->oformat->flags & AVFMT_GLOBALHEADER ? AV_CODEC_FLAG_GLOBAL_HEADER : 0;
    /* Each encoder takes what it knows of these. */
    AVDictionary *options = NULL;
    av_dict_parse_string(&options, "crf=20:preset=veryfast:deadline=realtime:cpu-used=6", "=", ":", 0);
    int code = avcodec_open2(encoder, codec, &options);
    av_dict_free(&options);
    self->converter = sws_getContext(width, height, AV_PIX_FMT_RGB32, encoder->width, encoder->height,
                                     encoder->pix_fmt, SWS_BICUBIC, NULL, NULL, NULL);
    if (code >= 0)
        code = self->converter ? av_frame_get_buffer(self->frame, 0) : AVERROR(ENOMEM);
    return check(code, error);
}

static int begin_file(struct video_writer *self, struct error *error) {
    AVStream *stream = avformat_new_stream(self->file, NULL);
    int code = stream ? avcodec_parameters_from_context(stream->codecpar, self->encoder) : AVERROR(ENOMEM);
    if (code >= 0) {
        stream->sample_aspect_ratio = self->encoder->sample_aspect_ratio;
        stream->time_base = self->encoder->time_base;
        code = avio_open(&self->file->pb, self->file->url, AVIO_FLAG_WRITE);
    }
    if (code >= 0)
        code = avformat_write_header(self->file, NULL);
    self->begun = code >= 0;
    return check(code, error);
}

/* A NULL frame drains the encoder. Returns FFmpeg's code. */
static int encode(struct video_writer *self, const AVFrame *frame) {
    int code = avcodec_send_frame(self->encoder, frame);
    while (code >= 0 && (code = avcodec_receive_packet(self->encoder, self->packet)) >= 0) {
        self->packet->duration = TICKS_PER_SECOND / NOMINAL_RATE; /* or the last frame would be cut off */
        av_packet_rescale_ts(self->packet, self->encoder->time_base, self->file->streams[0]->time_base);
        code = av_interleaved_write_frame(self->file, self->packet);
    }
    return code == AVERROR(EAGAIN) || code == AVERROR_EOF ? 0 : code;
}

int video_writer_put(struct video_writer *writer, cairo_surface_t *picture, AVRational pixel_aspect,
                     double seconds, struct error *error) {
    const int height = cairo_image_surface_get_height(picture);
    if (!writer->begun &&
        (open_encoder(writer, cairo_image_surface_get_width(picture), height, pixel_aspect, error) < 0 ||
         begin_file(writer, error) < 0))
        return -EIO;
    AVFrame *frame = writer->frame;
    int code = av_frame_make_writable(frame);
    if (code < 0)
        return check(code, error);
    cairo_surface_flush(picture);
    sws_scale(writer->converter, (const uint8_t *[4]){cairo_image_surface_get_data(picture)},
              (int[4]){cairo_image_surface_get_stride(picture)}, 0, height, frame->data, frame->linesize);
    frame->pts = FFMAX(writer->next_pts, llround(seconds * TICKS_PER_SECOND));
    writer->next_pts = frame->pts + 1;
    return check(encode(writer, frame), error);
}

int video_writer_close(struct video_writer *writer, struct error *error) {
    int code = writer->begun ? encode(writer, NULL) : 0;
    if (writer->begun && code >= 0)
        code = av_write_trailer(writer->file);
    int closed = writer->file ? avio_closep(&writer->file->pb) : 0;
    avformat_free_context(writer->file);
    avcodec_free_context(&writer->encoder);
    sws_freeContext(writer->converter);
    av_frame_free(&writer->frame);
    av_packet_free(&writer->packet);
    return check(code < 0 ? code : closed, error);
}
