#include "base/bulk_copy.h"

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>

enum { LINE_BYTES = 64, FETCH_AHEAD_BYTES = 2048 };

static void stream_row(char *out, const char *in, size_t size) {
    size_t done = -(uintptr_t)out % LINE_BYTES;
    done = done < size ? done : size;
    memcpy(out, in, done);
    for (; done + LINE_BYTES <= size; done += LINE_BYTES) {
        /* Beyond the end this cannot fault, and may find the next piece. */
        _mm_prefetch(in + done + FETCH_AHEAD_BYTES, _MM_HINT_T1);
        for (size_t i = done; i < done + LINE_BYTES; i += sizeof(__m128i))
            _mm_stream_si128((void *)(out + i), _mm_loadu_si128((const void *)(in + i)));
    }
    memcpy(out + done, in + done, size - done);
}
#else
static void stream_row(char *out, const char *in, size_t size) {
    memcpy(out, in, size);
}
#endif

void bulk_copy_rows(void *to, const void *from, ptrdiff_t stride, size_t row_size, int rows) {
    if (stride == (ptrdiff_t)row_size) { /* as one piece, only its two ends go through the cache */
        row_size *= (size_t)rows;
        rows = 1;
    }
    for (int row = 0; row < rows; row++)
        stream_row((char *)to + (size_t)row * row_size, (const char *)from + row * stride, row_size);
#ifdef __SSE2__
    _mm_sfence();
#endif
}

void *bulk_copy(void *to, const void *from, size_t size) {
    bulk_copy_rows(to, from, 0, size, 1);
    return to;
}
