#include "cli/output/y4m_writer.h"

#include <stdlib.h>
#include <string.h>

/* For a reader at the other end of a pipe. */
static int flush(const struct y4m_writer *self, struct error *error) {
    return fflush(self->file) != 0 || ferror(self->file)
               ? FAIL(error, EIO, "cannot write it: %s", strerror(errno))
               : 0;
}

static const char *chroma_tag(const struct frame_format *format, enum AVChromaLocation location) {
    static const char *const tags[2][4] = {{"mono", "444", "422", "420jpeg"},
                                           {"mono10", "444p10", "422p10", "420p10"}};
    if (format->shift_y && format->sample_bytes == 1 &&
        (location == AVCHROMA_LOC_LEFT || location == AVCHROMA_LOC_TOPLEFT))
        return location == AVCHROMA_LOC_LEFT ? "420mpeg2" : "420paldv";
    return tags[format->sample_bytes - 1][format->planes == 1 ? 0 : 1 + format->shift_x + format->shift_y];
}

int y4m_write_header(struct y4m_writer *writer, const AVFrame *first, bool is_full_range, AVRational rate,
                     AVRational aspect, struct error *error) {
    const struct frame_format *format = &writer->format;
    const bool is_sideways = writer->rotation % 180;
    if (!(writer->row = malloc((size_t)(format->width + format->height) * (size_t)format->sample_bytes)))
        return FAIL_NO_MEMORY(error);
#ifdef AV_FRAME_FLAG_INTERLACED
    const bool is_interlaced = first->flags & AV_FRAME_FLAG_INTERLACED,
               is_top_first = first->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST;
#else
    const bool is_interlaced = first->interlaced_frame, is_top_first = first->top_field_first;
#endif
    aspect = is_sideways ? av_inv_q(aspect) : aspect;
    fprintf(writer->file, "YUV4MPEG2 W%d H%d F%d:%d I%c A%d:%d C%s%s\n",
            is_sideways ? format->height : format->width, is_sideways ? format->width : format->height,
            rate.num, rate.den,
            !is_interlaced || writer->rotation ? 'p'
            : is_top_first                     ? 't'
                                               : 'b',
            aspect.num, aspect.den, chroma_tag(format, first->chroma_location),
            is_full_range                            ? " XCOLORRANGE=FULL"
            : first->color_range == AVCOL_RANGE_MPEG ? " XCOLORRANGE=LIMITED"
                                                     : "");
    return flush(writer, error);
}

static void write_turned(const struct y4m_writer *self, const uint8_t *plane, int width, int height) {
    const size_t bytes = (size_t)self->format.sample_bytes;
    const int across = self->rotation == 180 ? width : height, down = self->rotation == 180 ? height : width;
    for (int y = 0; y < down; y++) {
        for (int x = 0; x < across; x++) {
            const int from = self->rotation == 90    ? (height - 1 - x) * width + y
                             : self->rotation == 180 ? (height - y) * width - 1 - x
                                                     : (x + 1) * width - 1 - y;
            memcpy(self->row + (size_t)x * bytes, plane + (size_t)from * bytes, bytes);
        }
        fwrite(self->row, bytes, (size_t)across, self->file);
    }
}

int y4m_write_frame(struct y4m_writer *writer, const uint8_t *frame, struct error *error) {
    const struct frame_format *format = &writer->format;
    fputs("FRAME\n", writer->file);
    if (!writer->rotation)
        fwrite(frame, frame_bytes(format), 1, writer->file);
    for (int i = 0; writer->rotation && i < format->planes; i++)
        write_turned(writer, frame + frame_plane_offset(format, i), frame_plane_width(format, i),
                     frame_plane_height(format, i));
    return flush(writer, error);
}

int y4m_close(struct y4m_writer *writer, struct error *error) {
    free(writer->row);
    return writer->file && writer->file != stdout && fclose(writer->file) != 0
               ? FAIL(error, EIO, "cannot write it: %s", strerror(errno))
               : 0;
}
