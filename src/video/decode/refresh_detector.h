/* Finds when intra refresh has renewed a whole picture, in video that does not say so. One thread.
 *
 * Two software decoders are given the same packets, one after a black picture and one after a white one. The
 * real picture lies between theirs, so once they agree, it owes nothing to what came before. */
#pragma once

#include <libavcodec/avcodec.h>
#include <stdbool.h>

struct refresh_detector;

/* `primer` is the packet before the first that counts. Returns NULL if too many are at work already, or if
 * memory is short. */
struct refresh_detector *refresh_detector_open(const AVCodecParameters *codec, const AVPacket *primer);

/* Returns whether the picture is whole with this packet. */
bool refresh_detector_feed(struct refresh_detector *detector, const AVPacket *packet);

void refresh_detector_close(struct refresh_detector *detector);
