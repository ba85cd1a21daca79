/* RTP packets in, frames out. FFmpeg's "sdp" demuxer takes each codec's data out of the packets, which we
 * hand to it in order. One thread at a time. */
#pragma once

#include "video/input/history.h"
#include "video/input/rtp/packet.h"
#include "video/input/rtp/sdp.h"

#include <libavformat/avformat.h>

struct rtp_reader;

/* Waits for enough packets to tell their codec. What `sdp` points to and `history` must outlast it. A failure
 * of the transport comes back as -EINTR or -EPIPE, with no text. Close it after a failure too. */
int rtp_reader_open(struct rtp_transport transport, const struct sdp *sdp, struct input_history *history,
                    struct rtp_reader **reader, struct error *error);

/* As avformat_open_input(), on a context that has been allocated. Close that before the reader. */
int rtp_reader_open_format(struct rtp_reader *reader, AVFormatContext **format, AVDictionary **options);

/* As av_read_frame(). A frame that lacks something, or follows a loss, has the flag CORRUPT, unless it is a
 * whole keyframe. */
int rtp_reader_read(struct rtp_reader *reader, AVPacket *frame);

/* Whether a frame may be missing just before the one that was read last. */
bool rtp_reader_follows_loss(const struct rtp_reader *reader);

void rtp_reader_close(struct rtp_reader *reader);
