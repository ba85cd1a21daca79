/* A video's fields as NumPy's .npz: an array for each member, with the fields along its first axis. */
#pragma once

#include "base/field.h"
#include "config.h"

struct npz;

#if HAVE_ZIP

/* Fails at once if the file could not be written. It appears only when it is closed. */
int npz_open(const char *path, struct npz **npz, struct error *error);

/* Fails if the field is not of the first one's size. Those before it are kept. */
int npz_add(struct npz *npz, const struct field *field, struct error *error);

/* Writes nothing if there was no field. Accepts NULL. */
int npz_close(struct npz *npz, struct error *error);

#else

#define NPZ_ABSENT(error) FAIL(error, ENOTSUP, "this mvec has no --npz, as it was built without libzip")
#define npz_open(path, npz, error) ((void)(path), NPZ_ABSENT(error))
#define npz_add(npz, field, error) NPZ_ABSENT(error)
#define npz_close(npz, error) 0

#endif
