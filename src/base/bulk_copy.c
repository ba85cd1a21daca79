#include "base/bulk_copy.h"

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>

enum { LINE_BYTES = 64, FETCH_AHEAD_BYTES = 2048 };

void *bulk_copy(void *to, const void *from, size_t size) {
    char *const out = to;
    const char *const in = from;
    size_t done = -(uintptr_t)to % LINE_BYTES;
    if (size < done)
        return memcpy(to, from, size);
    memcpy(to, from, done);
    for (; done + LINE_BYTES <= size; done += LINE_BYTES) {
        /* Beyond the end this cannot fault, and may find the next piece. */
        _mm_prefetch(in + done + FETCH_AHEAD_BYTES, _MM_HINT_T1);
        for (size_t i = done; i < done + LINE_BYTES; i += sizeof(__m128i))
            _mm_stream_si128((void *)(out + i), _mm_loadu_si128((const void *)(in + i)));
    }
    _mm_sfence();
    memcpy(out + done, in + done, size - done);
    return to;
}
#else
void *bulk_copy(void *to, const void *from, size_t size) {
    return memcpy(to, from, size);
}
#endif
