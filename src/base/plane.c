#include "base/plane.h"

#include <string.h>

void plane_copy(const struct plane *plane, int x, int y, int width, int height, uint8_t *out,
                ptrdiff_t out_stride) {
    int left = clamp_int(-x, 0, width);
    int right = clamp_int(x + width - plane->width, 0, width);
    int inside = width - left - right;
    for (int i = 0; i < height; i++, out += out_stride) {
        const uint8_t *row = plane_row(plane, clamp_int(y + i, 0, plane->height - 1));
        if (left)
            memset(out, row[0], (size_t)left);
        if (inside)
            memcpy(out + left, row + (x + left), (size_t)inside);
        if (right)
            memset(out + left + inside, row[plane->width - 1], (size_t)right);
    }
}
