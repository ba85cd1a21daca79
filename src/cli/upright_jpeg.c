#include "cli/upright_jpeg.h"

#include <string.h>

size_t upright_jpeg_copy(uint8_t *out, const uint8_t *file, size_t size, int rotation) {
    enum { START_MARKER_BYTES = 2, ORIENTATION_AT = 29 };
    /* An APP1 segment, a big-endian TIFF header, and a directory with the one tag. */
    static const uint8_t exif[UPRIGHT_JPEG_EXTRA_BYTES] = "\xff\xe1\0\42Exif\0\0"
                                                          "MM\0*\0\0\0\10"
                                                          "\0\1\x01\x12\0\3\0\0\0\1";
    const uint8_t orientation = rotation == 90 ? 6 : rotation == 180 ? 3 : rotation == 270 ? 8 : 0;
    if (!orientation || size < START_MARKER_BYTES) {
        memcpy(out, file, size);
        return size;
    }
    memcpy(out, file, START_MARKER_BYTES);
    memcpy(out + START_MARKER_BYTES, exif, sizeof exif);
    out[START_MARKER_BYTES + ORIENTATION_AT] = orientation;
    memcpy(out + START_MARKER_BYTES + sizeof exif, file + START_MARKER_BYTES, size - START_MARKER_BYTES);
    return size + sizeof exif;
}
