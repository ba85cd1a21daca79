#pragma once

#include <stdint.h>

// Four absolute differences of bytes, added to `sum`, in one instruction. Its rate is the search's ceiling.
__device__ __forceinline__ uint32_t sad4(uint32_t a, uint32_t b, uint32_t sum) {
    uint32_t result;
    asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(sum));
    return result;
}
