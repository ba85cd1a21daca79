/* Fields as files of Middlebury's optical flow. */
#pragma once

#include "base/field.h"

/* Writes DIRECTORY/FRAME.flo, in which each pixel has its block's vector. Makes the directory if need be. */
int flo_write(const char *directory, const struct field *field, struct error *error);
