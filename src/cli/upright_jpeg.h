/* The daemon's pictures are the way up that they were decoded. For people, they need a mark that has viewers
 * turn them. Any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { UPRIGHT_JPEG_EXTRA_BYTES = 36 };

/* Copies a JPEG file, with Exif's orientation if `rotation` is 90, 180 or 270 degrees clockwise. `out` has
 * room for the extra bytes. Returns the copy's size. */
size_t upright_jpeg_copy(uint8_t *out, const uint8_t *file, size_t size, int rotation);
