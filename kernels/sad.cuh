#pragma once

#include <stdint.h>

// Compute capability 12 has no SAD instruction. The assembler expands vabsdiff4 into a maximum, a minimum, a
// subtraction and a dot product, and then adds the sum, which the dot product could have done for nothing.
// To test that form on another GPU, configure with NVCCFLAGS=-DSAD_BY_DOT_PRODUCT=1.
#ifndef SAD_BY_DOT_PRODUCT
#define SAD_BY_DOT_PRODUCT (__CUDA_ARCH__ / 100 == 12)
#endif

// Four absolute differences of bytes, added to `sum`. Its rate is the search's ceiling.
__device__ __forceinline__ uint32_t sad4(uint32_t a, uint32_t b, uint32_t sum) {
#if SAD_BY_DOT_PRODUCT
    return __dp4a(__vabsdiffu4(a, b), 0x01010101U, sum);
#else
    uint32_t result;
    asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(sum));
    return result;
#endif
}
