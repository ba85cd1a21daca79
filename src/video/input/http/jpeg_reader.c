#include "video/input/http/jpeg_reader.h"

#include <libavutil/bprint.h>
#include <stdbool.h>

enum {
    MARKER = 0xff,
    FIRST_WITH_LENGTH = 0xc0,
    FIRST_RESTART = 0xd0,
    START_OF_IMAGE = 0xd8,
    END_OF_IMAGE = 0xd9,
    MAX_PICTURE_BYTES = 64 * 1024 * 1024,
};

/* Copies up to the end of the next marker, and returns its code, or -1. */
static int copy_to_marker(AVIOContext *input, AVBPrint *out) {
    uint8_t chunk[4096];
    for (int before = 0; !input->eof_reached && av_bprint_is_complete(out);) {
        unsigned size = 0;
        int code = -1;
        while (code < 0 && size < sizeof chunk && !input->eof_reached) {
            int byte = avio_r8(input);
            chunk[size++] = (uint8_t)byte;
            code = before == MARKER && byte >= FIRST_WITH_LENGTH && byte != MARKER ? byte : -1;
            before = byte;
        }
        av_bprint_append_data(out, (const char *)chunk, size);
        if (code >= 0)
            return code;
    }
    return -1;
}

/* A segment may hold anything, such as a thumbnail with markers of its own. */
static void copy_segment(AVIOContext *input, AVBPrint *out) {
    unsigned length = avio_rb16(input);
    av_bprint_append_data(out, (const char[]){(char)(length >> 8), (char)length}, 2);
    avio_read_to_bprint(input, out, FFMAX(length, 2) - 2);
}

static int copy_picture(AVIOContext *input, AVBPrint *out) {
    bool inside = false;
    for (int code = 0; (code = copy_to_marker(input, out)) >= 0;) {
        if (code == START_OF_IMAGE) { /* what came before is a boundary, or a picture that was cut short */
            av_bprint_clear(out);
            av_bprint_append_data(out, "\xff\xd8", 2);
            inside = true;
        } else if (inside && code == END_OF_IMAGE) {
            return av_bprint_is_complete(out) ? 0 : AVERROR_INVALIDDATA;
        } else if (inside && (code < FIRST_RESTART || code > END_OF_IMAGE)) {
            copy_segment(input, out);
        }
    }
    return input->eof_reached ? AVERROR_EOF : AVERROR_INVALIDDATA;
}

int jpeg_read(AVIOContext *input, AVPacket *packet) {
    AVBPrint picture;
    av_bprint_init(&picture, 0, MAX_PICTURE_BYTES);
    int code = copy_picture(input, &picture);
    if (code == 0)
        code = av_new_packet(packet, (int)picture.len);
    if (code == 0) {
        memcpy(packet->data, picture.str, picture.len);
        packet->flags |= AV_PKT_FLAG_KEY;
    }
    av_bprint_finalize(&picture, NULL);
    return code;
}
