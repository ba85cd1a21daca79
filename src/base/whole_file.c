#include "base/whole_file.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

int whole_file_write(const char *path, const void *bytes, size_t size, struct error *error) {
    FILE *out = fopen(path, "wbe");
    bool is_written = out && fwrite(bytes, 1, size, out) == size;
    is_written &= out && fclose(out) == 0;
    return is_written ? 0 : FAIL(error, EIO, "%s: cannot write it: %s", path, strerror(errno));
}
