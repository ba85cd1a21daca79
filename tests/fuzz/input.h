/* Cuts a fuzzer's input into parts. Whatever is asked for beyond its end is zero or empty. One thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct input {
    const uint8_t *data;
    size_t size;
};

static inline struct input input_take(struct input *input, size_t size) {
    const struct input taken = {input->data, size < input->size ? size : input->size};
    input->data += taken.size;
    input->size -= taken.size;
    return taken;
}

static inline uint8_t input_byte(struct input *input) {
    return input->size ? *input_take(input, 1).data : 0;
}

/* A piece is a size in two bytes, low one first, and that many bytes. */
static inline struct input input_piece(struct input *input) {
    const size_t low = input_byte(input);
    return input_take(input, low | (size_t)input_byte(input) << 8);
}

/* A copy for free() of what comes before the next zero, which is passed over. */
static inline char *input_text(struct input *input) {
    char *text = strndup((const char *)input->data, input->size);
    if (!text)
        abort();
    input_take(input, strlen(text) + 1);
    return text;
}
