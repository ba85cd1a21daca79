/* libFuzzer's target for a worker's reports: whatever the daemon accepts is safe to use. Each piece of the
 * input is a datagram, after a byte that is odd if it is to be cut or filled to the size of its kind. */
#include "base/clock.h"
#include "fuzz/input.h"
#include "fuzz/targets.h"
#include "wire/message.h"
#include "worker/channel.h"

#include <math.h>
#include <sys/socket.h>
#include <unistd.h>

/* Nothing reads while the socket is filled. A buffer of the largest size would take most of the time. */
enum { MAX_DATAGRAMS = 32, MAX_BUFFER_PIXELS = 256 * 256 };

#define REQUIRE_TEXT(array) require_printable(array, sizeof(array))

static bool is_flag(const bool *flag) {
    return *(const unsigned char *)flag <= 1;
}

static void check_facts(const struct reader_facts *facts) {
    REQUIRE(isnan(facts->frame_rate) || (facts->frame_rate > 0 && isfinite(facts->frame_rate)));
    REQUIRE(is_flag(&facts->live) && is_flag(&facts->repeatable) && is_flag(&facts->is_named_pipe));
    REQUIRE_TEXT(facts->codec);
    REQUIRE_TEXT(facts->transport);
    REQUIRE_TEXT(facts->caveat);
    REQUIRE_TEXT(facts->oddity);
    REQUIRE_TEXT(facts->software_reason);
}

static void check_frame(const struct source_frame *frame) {
    REQUIRE(!frame->picture && !frame->software_reason && !frame->luma.gpu_stream);
    REQUIRE(!isinf(frame->pts) && !isinf(frame->capture_time) && isfinite(frame->pixel_aspect));
    REQUIRE(frame->arrival >= 0 && frame->arrival <= clock_monotonic());
    REQUIRE(isnan(frame->progress) || (frame->progress >= 0 && frame->progress <= 1));
    REQUIRE(frame->rotation >= 0 && frame->rotation < 360);
    REQUIRE(frame->skipped <= UINT32_MAX && frame->missing <= UINT32_MAX);
    REQUIRE(is_flag(&frame->after_gap) && is_flag(&frame->second_field) && is_flag(&frame->key));
    REQUIRE(is_flag(&frame->refreshed) && is_flag(&frame->suspect));
}

static void check_values(const struct report *report) {
    REQUIRE(report->kind < REPORT_KINDS);
    if (report->kind == REPORT_FACTS)
        check_facts(&report->facts);
    if (report->kind == REPORT_FRAME)
        check_frame(&report->frame);
    if (report->kind == REPORT_LOG)
        REQUIRE_TEXT(report->log);
    if (report->kind == REPORT_NEED_BUFFER) {
        const struct frame_layout *layout = &report->layout;
        REQUIRE(layout->width > 0 && layout->height > 0 &&
                (int64_t)layout->width * layout->height <= PLANE_MAX_PIXELS);
        REQUIRE(layout->slots > 0 && layout->slots <= MAX_FRAME_SLOTS);
    }
    if (report->kind == REPORT_END) {
        REQUIRE_TEXT(report->end.error.text);
        REQUIRE(report->end.status <= 0 && report->end.status != INT32_MIN);
        REQUIRE(report->end.status != -READER_AT_FAULT && report->end.status != -READER_INTERRUPTED);
    }
}

/* The sanitizer does not know where a mapping ends, so the bounds are checked too. */
static void check_luma(const struct plane *plane, const struct shared_memory *memory) {
    REQUIRE(plane->width > 0 && plane->height > 0 && plane->stride >= plane->width);
    const uint8_t *last = plane_row(plane, plane->height - 1) + plane->width - 1;
    REQUIRE(plane->data >= memory->data && last < memory->data + memory->size);
    REQUIRE(!*plane->data && !*last);
}

static void check_as_picture_report(struct input piece) {
    struct picture_report report;
    memset(&report, piece.size ? piece.data[piece.size - 1] : 0, sizeof report);
    memcpy(&report, piece.data, piece.size < sizeof report ? piece.size : sizeof report);
    if (!picture_report_check(&report))
        return;
    REQUIRE_TEXT(report.error.text);
    REQUIRE(report.size <= WIRE_MAX_DATA_BYTES && isfinite(report.facts.pixel_aspect));
}

static void send_datagram(int socket, struct input piece) {
    const bool is_fitted = input_byte(&piece) % 2;
    check_as_picture_report(piece);
    struct report report;
    /* Filled with the last byte, so that a short input can leave a text with no end. */
    memset(&report, piece.size ? piece.data[piece.size - 1] : 0, sizeof report);
    memcpy(&report, piece.data, piece.size < sizeof report ? piece.size : sizeof report);
    const struct report sent = report;
    if (is_fitted)
        piece = (struct input){(const uint8_t *)&sent, report_size(sent.kind)};
    if (report_check(&report, piece.size < sizeof report ? piece.size : sizeof report)) {
        check_values(&report);
        if (report.kind == REPORT_NEED_BUFFER &&
            report.layout.width * report.layout.height > MAX_BUFFER_PIXELS)
            return;
    }
    REQUIRE(send(socket, piece.data, piece.size, MSG_DONTWAIT) >= 0 || errno == EAGAIN);
}

bool fuzz_worker(const uint8_t *data, size_t size) {
    struct input input = {data, size};
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    for (int i = 0; input.size && i < MAX_DATAGRAMS; i++)
        send_datagram(ends[1], input_piece(&input));
    shutdown(ends[1], SHUT_WR);

    struct reader reader = {.facts.frame_rate = NAN};
    struct channel channel = {0};
    channel_init(&channel, "fuzz", &reader);
    channel_attach(&channel, ends[0], NULL, 0);
    struct report report;
    bool has_ended = false;
    int status = 0;
    while ((status = channel_receive(&channel, &report, &(struct error){0})) == 0) {
        REQUIRE(report.kind == REPORT_OPENED || report.kind == REPORT_FRAME || report.kind == REPORT_END);
        check_values(&report);
        check_facts(&reader.facts);
        if (report.kind == REPORT_FRAME)
            check_luma(&report.frame.luma.plane, &channel.buffer.on_host);
        has_ended = report.kind == REPORT_END;
    }
    REQUIRE(status == -CHANNEL_CLOSED || status == -CHANNEL_NONSENSE);
    check_facts(&reader.facts);
    channel_detach(&channel, false);
    channel_free(&channel);
    close(ends[1]);
    return has_ended && status == -CHANNEL_CLOSED;
}
