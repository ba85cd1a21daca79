#include "video/input/video_stream.h"

#include "video/frame_limit.h"

#include <libavutil/avstring.h>
#include <libavutil/display.h>
#include <libavutil/opt.h>
#include <math.h>

/* FFmpeg also offers cover art, and text files drawn as a terminal would, as video. */
bool video_stream_is_one(const AVStream *stream) {
    enum AVCodecID codec = stream->codecpar->codec_id;
    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
           !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC) && codec != AV_CODEC_ID_ANSI &&
           codec != AV_CODEC_ID_BINTEXT && codec != AV_CODEC_ID_XBIN && codec != AV_CODEC_ID_IDF;
}

int video_stream_check_sizes(const AVFormatContext *format, struct error *error) {
    int status = 0;
    for (unsigned i = 0; i < format->nb_streams; i++) {
        const AVStream *stream = format->streams[i];
        if (!video_stream_is_one(stream))
            continue;
        status = frame_limit_check(stream->codecpar->width, stream->codecpar->height, error);
        if (status == 0)
            break;
    }
    return status;
}

AVStream *video_stream_choose(AVFormatContext *format) {
    int best = av_find_best_stream(format, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    AVStream *chosen = best >= 0 && video_stream_is_one(format->streams[best]) ? format->streams[best] : NULL;
    for (unsigned i = 0; !chosen && i < format->nb_streams; i++)
        if (video_stream_is_one(format->streams[i]))
            chosen = format->streams[i];
    for (unsigned i = 0; chosen && i < format->nb_streams; i++)
        if (format->streams[i] != chosen)
            format->streams[i]->discard = AVDISCARD_ALL;
    return chosen;
}

/* Reolink's cameras give HEVC a number that FLV does not define, and Enhanced FLV gives it a name. */
int video_stream_check_codec(const AVFormatContext *format, const AVStream *stream, const AVPacket *first,
                             struct error *error) {
    enum { UNOFFICIAL_HEVC = 12 };
    if (stream->codecpar->codec_id != AV_CODEC_ID_NONE ||
        !av_match_name(format->iformat->name, "flv,live_flv"))
        return 0;
    const bool is_hevc = stream->codecpar->codec_tag == UNOFFICIAL_HEVC ||
                         (first && first->size >= 4 && !memcmp(first->data, "hvc1", 4));
    return FAIL(error, ENOTSUP,
                "this FFmpeg cannot read %s in FLV; use the camera's RTSP URL instead, or set it to H.264",
                is_hevc ? "HEVC (H.265)" : "its codec, which may be HEVC,");
}

int video_stream_rotation(const AVStream *stream) {
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 16, 100)
    const AVPacketSideData *side = av_packet_side_data_get(
        stream->codecpar->coded_side_data, stream->codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    const void *matrix = side ? side->data : NULL;
#else
    const void *matrix = av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
#endif
    double counterclockwise = matrix ? av_display_rotation_get(matrix) : 0;
    return isnan(counterclockwise) ? 0 : (int)((360 - lround(counterclockwise)) % 360);
}

/* Most demuxers end a truncated file as they end a whole one, each leaving its own kind of trace. */
bool video_stream_is_truncated(AVFormatContext *format, AVStream *stream, int64_t last_place, int last_size) {
    if (!format->pb)
        return false;
    int64_t size = avio_size(format->pb);
    if (size <= 0)
        size = avio_tell(format->pb);
    if (!strcmp(format->iformat->name, "yuv4mpegpipe"))
        return size > last_place + last_size;
    if (!strcmp(format->iformat->name, "avi") && avio_seek(format->pb, 4, SEEK_SET) == 4) {
        uint32_t declared = avio_rl32(format->pb);
        return declared > size && declared != UINT32_MAX; /* the latter was written to a pipe */
    }
    int64_t ts_packet = 0;
    if (av_opt_get_int(format, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &ts_packet) >= 0 && ts_packet > 0)
        return (size - last_place) % ts_packet != 0; /* it may have begun in mid-packet */
    const AVIndexEntry *last = avformat_index_get_entry(stream, avformat_index_get_entries_count(stream) - 1);
    return last && last->pos + last->size > size;
}
