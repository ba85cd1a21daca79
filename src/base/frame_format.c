#include "base/frame_format.h"

#include <string.h>

int frame_format_parse(const char *name, int width, int height, struct frame_format *format,
                       struct error *error) {
    const char *known = FRAME_FORMAT_NAMES;
    for (int i = 0; *known; i++) {
        const size_t length = strcspn(known, "|");
        if (length == strlen(name) && !strncmp(known, name, length)) {
            *format = (struct frame_format){
                width, height, i % 4 ? 3 : 1, 1 + i / 4, i % 4 == 1 || i % 4 == 2, i % 4 == 1};
            return 0;
        }
        known += length + (known[length] == '|');
    }
    return FAIL(error, EINVAL, "format must be " FRAME_FORMAT_NAMES);
}
