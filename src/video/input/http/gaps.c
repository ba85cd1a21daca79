#include "video/input/http/gaps.h"

#include <libavutil/avstring.h>
#include <math.h>

/* Beyond this, the timestamps have started afresh. */
static const double longest_gap_seconds = 3600;

/* More than FFmpeg reads ahead. A later jump is the video's own, as where its rate varies. */
static const double read_ahead_seconds = 30;

static bool is_jump(double step, double usual) {
    return step < 0 || step > 1.5 * usual + 0.1;
}

/* A segment begins at a keyframe. So this shows one that held no video, or a pause in the recording. */
static bool skips_a_segment(const struct gaps *gaps, const AVPacket *packet, double step) {
    return packet->flags & AV_PKT_FLAG_KEY && gaps->key_interval > 0 && step > gaps->key_interval;
}

bool gaps_is_no_segment(AVIOContext *opened) {
    char head[sizeof "<!doctype"] = "";
    const int size = avio_read(opened, (unsigned char *)head, sizeof head - 1);
    avio_seek(opened, -FFMAX(size, 0), SEEK_CUR); /* within the buffer */
    return size == AVERROR_EOF || av_stristart(head, "<!doctype", NULL) ||
           av_stristart(head, "<html", NULL) || av_stristart(head, "<?xml", NULL);
}

void gaps_note_packet(struct gaps *gaps, struct ffmpeg_log *log, const AVPacket *packet, AVRational unit) {
    gaps->reported += log->segment_missing;
    if (log->segment_missing || log->segment_broken)
        gaps->watch_seconds = read_ahead_seconds;
    log->segment_missing = log->segment_broken = false;
    if (packet->dts == AV_NOPTS_VALUE)
        return;
    const double time = (double)packet->dts * av_q2d(unit);
    const double step = time - gaps->last_time;
    const bool is_gap = gaps->step > 0 && is_jump(step, gaps->step) &&
                        (gaps->watch_seconds > 0 || skips_a_segment(gaps, packet, step));
    if (is_gap) {
        gaps->found.gaps++;
        gaps->found.frames +=
            step > 0 && step < longest_gap_seconds ? (uint64_t)lround(step / gaps->step) - 1 : 0;
    } else if (gaps->started && step > 0) {
        gaps->watch_seconds -= step;
        /* An average, as containers round their timestamps. */
        gaps->step = gaps->step > 0 ? gaps->step + (step - gaps->step) / 8 : step;
    }
    if (packet->flags & AV_PKT_FLAG_KEY || !gaps->started) {
        if (gaps->started && !is_gap)
            gaps->key_interval = time - gaps->last_key_time;
        gaps->last_key_time = time;
    }
    gaps->started = true;
    gaps->last_time = time;
}

bool gaps_at_either_end(const struct gaps *gaps, const struct ffmpeg_log *log) {
    return log->segment_missing || gaps->reported > gaps->found.gaps;
}
