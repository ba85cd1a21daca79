/* Decoding on the GPU, through FFmpeg, in the context that the search uses. One thread. */
#pragma once

#include "base/plane.h"
#include "gpu/device.h"
#include "options/options.h"

#include <libavcodec/avcodec.h>

/* Starts zeroed. */
struct nvdec {
    const struct gpu_device *gpu;
    cuda_stream stream;
    AVBufferRef *device; /* for a decoder's `hw_device_ctx` */
};

/* The decoder that can use NVDEC, or NULL. For AV1 it is not FFmpeg's usual one. */
const AVCodec *nvdec_find_decoder(enum AVCodecID id);

/* Returns NULL, or the reason why this video is to be decoded in software. `gpu` may be NULL. */
const char *nvdec_open(struct nvdec *nvdec, const struct gpu_device *gpu, enum AVCodecID codec,
                       enum decoder_choice choice);

/* The luma of a frame whose format is AV_PIX_FMT_CUDA. */
struct luma nvdec_luma(const struct nvdec *nvdec, const AVFrame *frame);

/* Queues a copy of such a frame, on its CUDA stream, into the GPU's own memory, as the decoder has few
 * surfaces. The copy outlasts the decoder. `*pool` starts as NULL, and is released with av_buffer_unref().
 * Returns NULL if memory is short. */
AVFrame *nvdec_copy(const struct gpu_device *gpu, const AVFrame *frame, AVBufferRef **pool);

/* Replaces such a copy with one in the host's memory. Any thread. */
int nvdec_download(AVFrame **frame, struct error *error);

/* FFmpeg hands monochrome H.264 to NVDEC as 4:2:0, which then decodes rubbish without a word. */
bool nvdec_would_garble(const AVCodecParameters *codec, const AVPacket *packet);

/* After the decoder and its frames are freed. */
void nvdec_close(struct nvdec *nvdec);
