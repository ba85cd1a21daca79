/* libFuzzer's target for the framing of JPEG over HTTP. Pictures are runs of the stream's own bytes, in
 * order, and do not depend on how it arrives. The input is the size of each read, less one, and then the
 * stream. */
#include "fuzz/input.h"
#include "fuzz/targets.h"
#include "video/input/http/jpeg_reader.h"

#include <libavutil/intreadwrite.h>

struct stream {
    struct input left;
    size_t step;
    struct jpeg_reader reader;
    AVIOContext *io;
    AVPacket *picture;
};

static int read_some(void *opaque, uint8_t *buffer, int size) {
    struct stream *self = opaque;
    const struct input some = input_take(&self->left, FFMIN((size_t)size, self->step));
    memcpy(buffer, some.data, some.size);
    return some.size ? (int)some.size : AVERROR_EOF;
}

static void open_stream(struct stream *self, struct input bytes, size_t step) {
    enum { BUFFER_BYTES = 4096 };
    *self = (struct stream){.left = bytes, .step = step, .picture = av_packet_alloc()};
    self->io = avio_alloc_context(av_malloc(BUFFER_BYTES), BUFFER_BYTES, 0, self, read_some, NULL, NULL);
}

static int next_picture(struct stream *self) {
    av_packet_unref(self->picture);
    return jpeg_read(&self->reader, self->io, self->picture);
}

static void close_stream(struct stream *self) {
    av_packet_free(&self->picture);
    av_free(self->io->buffer);
    avio_context_free(&self->io);
}

static void pass_picture(struct input *input, const struct stream *stream) {
    const AVPacket *picture = stream->picture;
    REQUIRE(picture->size >= 4 && AV_RB16(picture->data) == 0xffd8);
    /* A snapshot that is cut short ends with the zeros that were read in place of a byte or a length. */
    const size_t size = (size_t)picture->size - (stream->io->eof_reached ? 2 : 0);
    const uint8_t *found = memmem(input->data, input->size, picture->data, size);
    REQUIRE(found);
    /* A wrong Content-Length can end one picture within the next one's first marker. */
    input_take(input, (size_t)(found - input->data) + size - 1);
}

bool fuzz_jpeg(const uint8_t *data, size_t size) {
    struct input input = {data, size};
    const size_t step = input_byte(&input) + 1U;
    struct stream whole, stepped;
    open_stream(&whole, input, SIZE_MAX);
    open_stream(&stepped, input, step);
    for (;;) {
        const int code = next_picture(&whole);
        REQUIRE(next_picture(&stepped) == code);
        if (code < 0)
            break;
        REQUIRE(whole.picture->size == stepped.picture->size);
        REQUIRE(!memcmp(whole.picture->data, stepped.picture->data, (size_t)whole.picture->size));
        pass_picture(&input, &whole);
    }
    close_stream(&whole);
    close_stream(&stepped);
    return whole.reader.has_read;
}
