#include "clip.h"

#include <math.h>

int clip_load(const char *path, struct clip *clip, struct error *error) {
    *clip = (struct clip){0};
    int code = avformat_open_input(&clip->input, path, av_find_input_format("h264"), NULL);
    if (code >= 0)
        code = avformat_find_stream_info(clip->input, NULL);
    while (code >= 0) {
        AVPacket *packet = av_packet_alloc();
        code = packet ? av_read_frame(clip->input, packet) : AVERROR(ENOMEM);
        if (code >= 0)
            code = av_dynarray_add_nofree(&clip->packets, &clip->count, packet);
        if (code < 0)
            av_packet_free(&packet);
    }
    return code == AVERROR_EOF && clip->count ? 0 : FAIL(error, EIO, "%s: %s", path, av_err2str(code));
}

double clip_start_of(int index) {
    const double spread_seconds = 2;
    return spread_seconds * fmod(index * M_PHI, 1);
}
