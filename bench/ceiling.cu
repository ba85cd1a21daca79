// Nothing but the SAD instruction, on independent sums: the rate that no search can pass.
#include "kernels/sad.cuh"

// Runs `rounds` x 256 instructions in each thread.
extern "C" __global__ void sad_ceiling(uint32_t *out, int rounds) {
    uint32_t sums[16];
    for (int i = 0; i < 16; i++)
        sums[i] = i * threadIdx.x;
    const uint32_t pixels = 0x01020304 * threadIdx.x + blockIdx.x;
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 256; i++)
            sums[i % 16] = sad4(pixels, sums[(i + 8) % 16], sums[i % 16]);
    }
    uint32_t total = 0;
    for (int i = 0; i < 16; i++)
        total += sums[i];
    out[blockIdx.x * blockDim.x + threadIdx.x] = total;
}
