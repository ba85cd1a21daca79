#include "video/input/http/jpeg_reader.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>

enum {
    MARKER = 0xff,
    FIRST_WITH_LENGTH = 0xc0,
    FIRST_RESTART = 0xd0,
    START_OF_IMAGE = 0xd8,
    END_OF_IMAGE = 0xd9,
    START_OF_SCAN = 0xda,
    LONGEST_BOUNDARY = 512, /* with the headers of a part */
    MAX_PICTURE_BYTES = 64 * 1024 * 1024,
};

/* Copies up to the end of the next marker, and returns its code. Returns -1 if `out` reaches `limit` bytes
 * first. */
static int copy_to_marker(AVIOContext *input, AVBPrint *out, size_t limit) {
    uint8_t chunk[4096];
    for (int before = 0; !input->eof_reached && av_bprint_is_complete(out) && out->len < limit;) {
        unsigned size = 0;
        int code = -1;
        while (code < 0 && size < FFMIN(sizeof chunk, limit - out->len) && !input->eof_reached) {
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

/* Finds the last Content-Length among the headers that end `text`. Returns 0 if there is none. */
static size_t find_length(const AVBPrint *text) {
    static const char name[] = "content-length:";
    size_t length = 0;
    for (unsigned at = text->len - FFMIN(text->len, LONGEST_BOUNDARY);
         av_bprint_is_complete(text) && at < text->len; at++)
        if (av_stristart(text->str + at, name, NULL))
            length = strtoul(text->str + at + strlen(name), NULL, 10);
    return length;
}

static int find_start(struct jpeg_reader *self, AVIOContext *input, AVBPrint *out) {
    int code = 0;
    while (!self->inside && (code = copy_to_marker(input, out, SIZE_MAX)) >= 0) {
        self->inside = code == START_OF_IMAGE;
        self->announced = find_length(out);
        av_bprint_clear(out);
    }
    av_bprint_append_data(out, "\xff\xd8", 2);
    return code;
}

/* The next picture has begun, and this one has had no end marker. Returns whether there is something to
 * decode. */
static bool end_at_next(struct jpeg_reader *self, AVBPrint *out, bool has_scan) {
    const size_t own = self->announced;
    const size_t size = out->len - 2;
    self->announced = find_length(out);
    self->by_length = own && own < size && size - own <= LONGEST_BOUNDARY && strchr("\r\n-", out->str[own]);
    out->len = has_scan ? (unsigned)(self->by_length ? own : size) : 2;
    return has_scan;
}

static int copy_picture(struct jpeg_reader *self, AVIOContext *input, AVBPrint *out) {
    bool has_scan = false;
    int code = find_start(self, input, out);
    while (code >= 0) {
        const size_t limit = has_scan && self->by_length && self->announced ? self->announced : SIZE_MAX;
        code = copy_to_marker(input, out, limit);
        if (!av_bprint_is_complete(out))
            break;
        if (code == START_OF_IMAGE && end_at_next(self, out, has_scan))
            return 0;
        if (code == END_OF_IMAGE || (code < 0 && out->len >= limit))
            return self->inside = false;
        has_scan |= code == START_OF_SCAN;
        if (code >= 0 && (code < FIRST_RESTART || code > END_OF_IMAGE))
            copy_segment(input, out);
    }
    self->inside = false;
    if (!input->eof_reached)
        return AVERROR_INVALIDDATA;
    /* The first picture may be a snapshot. A later one was cut short by the end of the stream. */
    return has_scan && !self->has_read && input->error != AVERROR_EXIT && av_bprint_is_complete(out)
               ? 0
               : AVERROR_EOF;
}

int jpeg_read(struct jpeg_reader *reader, AVIOContext *input, AVPacket *packet) {
    AVBPrint picture;
    av_bprint_init(&picture, 0, MAX_PICTURE_BYTES);
    int code = copy_picture(reader, input, &picture);
    if (code == 0)
        code = av_new_packet(packet, (int)picture.len);
    if (code == 0) {
        memcpy(packet->data, picture.str, picture.len);
        packet->flags |= AV_PKT_FLAG_KEY;
        reader->has_read = true;
    }
    av_bprint_finalize(&picture, NULL);
    return code;
}

bool jpeg_is_single(AVIOContext *input) {
    struct jpeg_reader reader = {0};
    AVPacket *packet = av_packet_alloc();
    int count = 0;
    for (; packet && count < 2 && jpeg_read(&reader, input, packet) == 0; count++)
        av_packet_unref(packet);
    av_packet_free(&packet);
    return count == 1;
}
