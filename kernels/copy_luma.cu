// Takes a decoder's luma into a picture: cropped, its top 8 bits, and each row filled to a whole word with
// its last pixel. A thread owns one word of the picture, so a warp writes 128 bytes in a row.
#include "copy_luma.h"

extern "C" __global__ void copy_luma(const luma_copy copy) {
    int x = (blockIdx.x * COPY_THREADS_ACROSS + threadIdx.x) * COPY_PIXELS_A_THREAD;
    int y = blockIdx.y * COPY_THREADS_DOWN + threadIdx.y;
    if (x >= copy.width || y >= copy.height)
        return;
    const uint8_t *row = copy.from + y * copy.from_pitch;
    uint32_t word = 0;
#pragma unroll
    for (int i = 0; i < COPY_PIXELS_A_THREAD; i++)
        word |= uint32_t{row[min(x + i, copy.width - 1) * copy.from_step]} << 8 * i;
    *reinterpret_cast<uint32_t *>(copy.to + y * copy.to_pitch + x) = word;
}
