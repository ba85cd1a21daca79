#include "base/text.h"

#include <libavutil/avstring.h>
#include <string.h>

void text_printable(char *out, size_t size, const char *text) {
    const uint8_t *next = (const uint8_t *)text;
    const uint8_t *end = next + strlen(text);
    size_t used = 0;
    while (next < end) {
        const uint8_t *start = next;
        int32_t code = 0;
        int printable =
            av_utf8_decode(&code, &next, end, 0) >= 0 && code >= 0x20 && (code < 0x7f || code > 0x9f);
        size_t length = printable ? (size_t)(next - start) : 1;
        if (used + length >= size)
            break;
        memcpy(out + used, printable ? (const char *)start : "?", length);
        used += length;
    }
    out[used] = '\0';
}

int text_quotable(const char *value) {
    enum { LONGEST = 40 };
    size_t length = strlen(value);
    if (strpbrk(value, "@/")) {
        length = strcspn(value, ":@/");
        length += strspn(value + length, ":@/");
    }
    return length < LONGEST ? (int)length : LONGEST;
}
