/* Packets in, cropped frames in display order out. Damage is counted and decoded past. One thread. */
#pragma once

#include "base/error.h"

#include <libavformat/avformat.h>
#include <stdbool.h>

struct decoder;

/* Frame threads are faster, but each holds a frame back, which a `live` stream cannot afford. */
int decoder_open(const AVStream *stream, int threads, bool live, struct decoder **decoder,
                 struct error *error);

/* Call when decoder_receive() has returned 0. A NULL packet ends the input. */
int decoder_send(struct decoder *decoder, const AVPacket *packet, struct error *error);

/* Returns 1 with a frame, 0 if it needs a packet or has ended, or an error. */
int decoder_receive(struct decoder *decoder, AVFrame *frame, struct error *error);

/* How many packets were refused and frames patched up. */
uint64_t decoder_damage(const struct decoder *decoder);

void decoder_close(struct decoder *decoder);
