/* The fuzz targets, which share one program to keep the build short. Each aborts if a property fails, and
 * returns whether the product accepted the input, by which seeds are checked. One thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef bool fuzz_target(const uint8_t *data, size_t size);

fuzz_target fuzz_bitstream, fuzz_camera, fuzz_config, fuzz_fleet, fuzz_jpeg, fuzz_options, fuzz_request,
    fuzz_url, fuzz_wire, fuzz_worker;

/* Returns NULL if there is none of that name. */
fuzz_target *fuzz_target_find(const char *name);

#define REQUIRE(condition)                                                                                   \
    ((condition) ? (void)0                                                                                   \
                 : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), abort()))

/* Requires text that ends within `size` bytes, and is UTF-8 with no control character. */
void require_printable(const char *text, size_t size);
