/* Reads a live input on a thread of its own, so that a slow decoder never leaves video piling up unseen in
 * the network. Calls belong to the decoder's thread. */
#pragma once

#include "video/input/demuxer.h"

struct receiver;

/* The demuxer is the receiver's until it is stopped. */
int receiver_start(struct demuxer *demuxer, const struct input_options *input, struct receiver **receiver,
                   struct error *error);

void receiver_wait(struct receiver *receiver);

/* As demuxer_read(), but it does not block: -EAGAIN means that no packet is fresh enough. */
int receiver_read(struct receiver *receiver, AVPacket *packet, struct packet_facts *facts,
                  struct error *error);

void receiver_stop(struct receiver *receiver);
