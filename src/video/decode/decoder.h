/* Packets in, cropped luma in display order out, from NVDEC where it can and software where it cannot. Damage
 * is noted and decoded past. One thread. */
#pragma once

#include "base/plane.h"
#include "options/options.h"

#include <libavcodec/avcodec.h>

struct decoder;
struct gpu_device;

struct decoder_config {
    const AVCodecParameters *codec;
    AVRational unit;
    enum decoder_choice choice;
    const struct gpu_device *gpu; /* NULL if the search is on the CPU */
    int threads;                  /* for software; 0 for as many as there are cores */
};

/* HEVC codes interlaced video as pictures of one field each, which FFmpeg does not weave. */
enum picture_field { WHOLE_PICTURE, TOP_FIELD, BOTTOM_FIELD };

struct decoded_frame {
    struct luma luma;       /* lasts until the next call */
    const AVFrame *picture; /* likewise */
    int64_t timestamp;
    uint64_t packet; /* the number that it was sent with */
    bool key, is_interlaced;
    enum picture_field field;
    const char *software_reason; /* NULL if NVDEC decoded it; never freed */
};

int decoder_open(const struct decoder_config *config, struct decoder **decoder, struct error *error);

/* Call when decoder_receive() has returned 0. A NULL packet ends the input. Numbers rise from 1. */
int decoder_send(struct decoder *decoder, AVPacket *packet, uint64_t number, bool damaged,
                 struct error *error);

/* Returns 1 with a frame, 0 if it needs a packet or has ended, or an error. */
int decoder_receive(struct decoder *decoder, struct decoded_frame *frame, struct error *error);

/* The number of the latest packet that was refused, incomplete or without its references, or 0. It covers
 * what the frames so far may depend on, and after the end, everything. */
uint64_t decoder_last_damage(const struct decoder *decoder);

/* Says that intra refresh has made the picture whole. FFmpeg would go on withholding frames, or calling them
 * corrupt, until a keyframe. */
void decoder_accept_refresh(struct decoder *decoder);

/* It is not while it moves, either way. */
bool decoder_is_software(const struct decoder *decoder);

/* Whether the video may be given to NVDEC, and whether NVDEC has made a decoder for it. */
bool decoder_suits_nvdec(const struct decoder *decoder);
bool decoder_has_nvdec(const struct decoder *decoder);

/* Whether it has had no packet, and whether it holds frames back. */
bool decoder_is_unused(const struct decoder *decoder);
bool decoder_reorders(const struct decoder *decoder);

extern const char nvdec_refusal[];

/* From the next packet on, which must need no earlier one, it decodes in software for that reason, or with
 * NULL on NVDEC. No frame is lost. The reason is never freed. */
void decoder_move(struct decoder *decoder, const char *software_reason);

/* If `decoder` is for the same video as the unused `successor`, it starts afresh in its place, and returns
 * true. */
bool decoder_take_over(struct decoder *decoder, const struct decoder *successor);

void decoder_close(struct decoder *decoder);
