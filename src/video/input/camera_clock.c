#include "video/input/camera_clock.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <math.h>

double camera_clock_read(struct camera_clock *clock, const AVPacket *packet, AVRational unit, bool parsed) {
    const AVProducerReferenceTime *report =
        (const void *)av_packet_get_side_data(packet, AV_PKT_DATA_PRFT, NULL);
    double attached = report ? (double)report->wallclock / AV_TIME_BASE : 0;
    /* A parser gives up a frame when the next one begins. Before FFmpeg 8.1 it comes with that one's time,
     * and since then only the first to have a time may. */
    bool late = avformat_version() < AV_VERSION_INT(62, 12, 0) || clock->held == 0;
    double own = parsed && late ? clock->held : attached;
    clock->held = attached;
    if (packet->pts == AV_NOPTS_VALUE)
        return NAN;
    double pts = (double)packet->pts * av_q2d(unit);
    /* From a wrap of RTP's timestamp until the next report, FFmpeg 5 is out by a whole period. */
    double period = 0x1p32 * av_q2d(unit);
    if (own != 0 && fabs(fabs(own - pts - clock->offset) - period) > 1)
        clock->offset = own - pts;
    return clock->offset != 0 ? pts + clock->offset : NAN;
}
