#include "video/input/rtp/assembler.h"

#include <libavutil/intreadwrite.h>
#include <string.h>

enum {
    MAX_FRAME_BYTES = 64 * 1024 * 1024,
    /* A keyframe has the most packets and slices, so it shows as much as this many other frames. */
    CREDIT_NEEDED = 10,
};

static bool starts_unit(const AVPacket *fragment) {
    return fragment->size >= 4 && (AV_RB32(fragment->data) == 1 || AV_RB24(fragment->data) == 1);
}

static bool believes_marker(const struct assembler *self) {
    return self->marker_credit >= CREDIT_NEEDED && !self->marker_is_wrong;
}

/* What is missing may be the end of the frame so far, or the start of the next. Cameras also skip numbers
 * between frames for no reason, and the timestamps then show that no frame is missing. */
static void note_break(struct assembler *self, const AVPacket *fragment) {
    const bool finished = self->marked && !self->marker_is_wrong;
    const int64_t step = fragment->pts - self->latest->pts;
    const bool harmless = finished && believes_marker(self) && step > 0 && 4 * step <= 5 * self->step;
    self->damaged |= self->has_picture && !finished;
    if (self->has_picture && (finished || step))
        self->cut = self->size;
    self->skipping |= finished || step;
    self->broken |= !harmless;
    self->marked = false;
}

static int append(struct assembler *self, const AVPacket *fragment) {
    const size_t size = self->size + (size_t)fragment->size;
    if (size > MAX_FRAME_BYTES)
        return AVERROR_INVALIDDATA;
    uint8_t *data = av_fast_realloc(self->data, &self->capacity, size + 1);
    if (!data)
        return AVERROR(ENOMEM);
    if (fragment->size)
        memcpy(data + self->size, fragment->data, (size_t)fragment->size);
    self->data = data;
    self->size = size;
    return 0;
}

int assembler_put(struct assembler *assembler, AVPacket *fragment, struct fragment_facts facts) {
    if (!(assembler->latest = assembler->latest ? assembler->latest : av_packet_alloc()) ||
        !(assembler->properties = assembler->properties ? assembler->properties : av_packet_alloc()))
        return AVERROR(ENOMEM);
    const bool is_first = assembler->latest->pts == AV_NOPTS_VALUE;
    if (facts.after_break && !is_first)
        note_break(assembler, fragment);
    if (!is_first && fragment->pts != assembler->latest->pts)
        assembler->step = fragment->pts - assembler->latest->pts;
    const bool continues = !starts_unit(fragment);
    /* If a marker has sent the start of this unit on its way, the rest is of no use. */
    const bool orphaned = continues && !assembler->size;
    assembler->marker_is_wrong |= (facts.marker && facts.unfinished) || (continues && assembler->marked);
    assembler->skipping = continues && (assembler->skipping || orphaned);
    assembler->broken |= assembler->skipping;
    if (assembler->marked)
        assembler->marked_size = assembler->size;
    assembler->was_marked = assembler->marked;
    assembler->marked = facts.marker;
    const int code = assembler->skipping ? 0 : append(assembler, fragment);
    av_packet_unref(assembler->latest);
    av_packet_move_ref(assembler->latest, fragment);
    return code;
}

void assembler_finish(struct assembler *assembler) {
    assembler->damaged |= believes_marker(assembler) && !assembler->marked;
    assembler->cut = assembler->has_picture ? assembler->size : 0;
}

static int note_slice(struct assembler *self, struct unit unit) {
    const bool is_first = unit.kind == UNIT_FIRST_SLICE;
    self->marker_is_wrong |= !is_first && self->was_marked && !self->broken;
    /* A keyframe that has its own start needs nothing from before. */
    self->damaged |=
        (self->broken && !(is_first && unit.key == KEY_CLEAN)) || (!is_first && !self->has_picture);
    self->follows_break = self->broken || (self->follows_break && self->has_picture);
    self->broken = false;
    if (self->has_picture)
        return 0;
    self->has_picture = true;
    self->key = is_first ? unit.key : KEY_NONE;
    av_packet_unref(self->properties);
    return av_packet_copy_props(self->properties, self->latest);
}

/* Reads on until the next frame begins. Cameras put several units in one, so all bytes must be searched. */
static int scan(struct assembler *self) {
    const size_t lookahead = START_CODE_BYTES + UNIT_HEAD_BYTES - 1;
    int code = 0;
    while (code >= 0 && !self->cut) {
        const size_t at = bitstream_find_unit(self->data, self->size, self->scanned);
        if (at == self->size) {
            self->scanned = FFMAX(self->scanned + lookahead, self->size) - lookahead;
            break;
        }
        const struct unit unit = bitstream_classify(self->codec, self->data + at + START_CODE_BYTES);
        if (self->has_picture && unit.kind != UNIT_OTHER && unit.kind != UNIT_LATER_SLICE)
            self->cut = at - (self->codec != AV_CODEC_ID_MPEG4 && !self->data[at - 1]);
        else if (unit.kind >= UNIT_FIRST_SLICE)
            code = note_slice(self, unit);
        self->scanned = at + START_CODE_BYTES;
    }
    return code;
}

static bool has_recovery_point(const struct assembler *self, const AVPacket *frame) {
    return self->codec == AV_CODEC_ID_H264 &&
           bitstream_read_prefix(&(AVCodecParameters){.codec_id = self->codec}, frame).refresh_frames >= 0;
}

int assembler_take(struct assembler *assembler, AVPacket *frame) {
    int code = scan(assembler);
    if (!assembler->cut && assembler->has_picture && assembler->marked && believes_marker(assembler))
        assembler->cut = assembler->size;
    if (code < 0 || !assembler->cut)
        return code;
    if ((code = av_new_packet(frame, (int)assembler->cut)) < 0 ||
        (code = av_packet_copy_props(frame, assembler->properties)) < 0)
        return code;
    memcpy(frame->data, assembler->data, assembler->cut);
    frame->flags = (assembler->key || has_recovery_point(assembler, frame) ? AV_PKT_FLAG_KEY : 0) |
                   (assembler->damaged ? AV_PKT_FLAG_CORRUPT : 0);
    if (assembler->marked_size == assembler->cut)
        assembler->marker_credit =
            FFMIN(assembler->marker_credit + (assembler->key ? CREDIT_NEEDED : 1), CREDIT_NEEDED);
    assembler->size -= assembler->cut;
    memmove(assembler->data, assembler->data + assembler->cut, assembler->size);
    assembler->marked_size -= FFMIN(assembler->marked_size, assembler->cut);
    assembler->cut = assembler->scanned = 0;
    assembler->has_picture = assembler->damaged = false;
    return 1;
}

void assembler_free(struct assembler *assembler) {
    av_freep(&assembler->data);
    av_packet_free(&assembler->latest);
    av_packet_free(&assembler->properties);
}
