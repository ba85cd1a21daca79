#include "worker/message.h"

#include "base/clock.h"
#include "base/text.h"
#include "wire/descriptor.h"
#include "wire/message.h"

#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define SIZE_WITH(member) (offsetof(struct report, member) + sizeof((struct report *)0)->member)

size_t report_size(enum report_kind kind) {
    switch (kind) {
    case REPORT_FACTS:
        return SIZE_WITH(facts);
    case REPORT_NEED_BUFFER:
        return SIZE_WITH(layout);
    case REPORT_FRAME:
        return SIZE_WITH(frame);
    case REPORT_END:
        return SIZE_WITH(end);
    case REPORT_LOG:
        return SIZE_WITH(log);
    case REPORT_ASK_NVDEC:
        return SIZE_WITH(claim);
    case REPORT_NVDEC_STATE:
        return SIZE_WITH(nvdec_state);
    default:
        return SIZE_WITH(traffic);
    }
}

#define CLEAN_TEXT(array) clean_text(array, sizeof(array))

static void clean_text(char *text, size_t size) {
    struct error raw;
    text[size - 1] = '\0';
    error_format(&raw, "%s", text);
    text_printable(text, size, raw.text);
}

/* A bool that is neither 0 nor 1 cannot even be read safely. */
static void clean_flag(bool *flag) {
    unsigned char byte = 0;
    memcpy(&byte, flag, sizeof byte);
    *flag = byte;
}

static double within(double value, double low, double high) {
    return value >= low && value <= high ? value : NAN;
}

static void clean_facts(struct reader_facts *facts) {
    facts->frame_rate = within(facts->frame_rate, 1e-6, 1e9);
    clean_flag(&facts->live);
    clean_flag(&facts->repeatable);
    clean_flag(&facts->is_named_pipe);
    CLEAN_TEXT(facts->codec);
    CLEAN_TEXT(facts->transport);
    CLEAN_TEXT(facts->caveat);
    CLEAN_TEXT(facts->oddity);
    CLEAN_TEXT(facts->software_reason);
}

static bool check_layout(const struct frame_layout *layout) {
    return layout->width > 0 && layout->height > 0 && !plane_size_too_large(layout->width, layout->height) &&
           layout->slots > 0 && layout->slots <= MAX_FRAME_SLOTS && layout->gpu_step >= 0 &&
           layout->gpu_step <= 2;
}

static bool check_frame(struct source_frame *frame) {
    const double furthest_time = 1e30;
    frame->luma = (struct luma){0};
    frame->picture = NULL;
    frame->software_reason = NULL;
    frame->pts = within(frame->pts, -furthest_time, furthest_time);
    frame->arrival = fmax(0, fmin(frame->arrival, clock_monotonic()));
    frame->capture_time = within(frame->capture_time, -furthest_time, furthest_time);
    frame->progress = within(frame->progress, 0, 1);
    frame->pixel_aspect = 1;
    frame->skipped = frame->skipped < UINT32_MAX ? frame->skipped : UINT32_MAX;
    frame->missing = frame->missing < UINT32_MAX ? frame->missing : UINT32_MAX;
    frame->unwanted = frame->unwanted < MAX_SKIPPED ? frame->unwanted : MAX_SKIPPED;
    frame->passed = frame->passed < UINT32_MAX ? frame->passed : UINT32_MAX;
    frame->passed_seconds = fmax(0, fmin(frame->passed_seconds, furthest_time));
    frame->backlog = fmax(0, frame->backlog);
    clean_flag(&frame->after_gap);
    clean_flag(&frame->second_field);
    clean_flag(&frame->key);
    clean_flag(&frame->refreshed);
    clean_flag(&frame->suspect);
    return frame->rotation >= 0 && frame->rotation < 360;
}

/* The statuses that speak of a worker's end are the daemon's own. */
static bool check_status(int status) {
    enum { MAX_ERRNO = 4095 };
    return status <= 0 && status >= -MAX_ERRNO && status != -READER_AT_FAULT && status != -READER_INTERRUPTED;
}

bool report_check(struct report *report, size_t size) {
    if (size < SIZE_WITH(traffic) || report->kind >= REPORT_KINDS || size != report_size(report->kind))
        return false;
    if ((report->traffic.bytes | report->traffic.bits_per_second | report->traffic.packets |
         report->traffic.packets_lost) >>
        60)
        return false;
    switch (report->kind) {
    case REPORT_FACTS:
        clean_facts(&report->facts);
        return true;
    case REPORT_NEED_BUFFER:
        return check_layout(&report->layout);
    case REPORT_FRAME:
        return check_frame(&report->frame);
    case REPORT_END:
        CLEAN_TEXT(report->end.error.text);
        return check_status(report->end.status);
    case REPORT_LOG:
        CLEAN_TEXT(report->log);
        return true;
    case REPORT_ASK_NVDEC:
        report->claim.pixels = clamp_int(report->claim.pixels, 0, PLANE_MAX_PIXELS);
        report->claim.frame_rate = max_int(report->claim.frame_rate, 0);
        clean_flag(&report->claim.is_starting);
        clean_flag(&report->claim.is_fixed);
        clean_flag(&report->claim.is_required);
        return true;
    case REPORT_NVDEC_STATE:
        return report->nvdec_state < NVDEC_STATES;
    default:
        return true;
    }
}

bool picture_report_check(struct picture_report *report) {
    struct picture_facts *facts = &report->facts;
    CLEAN_TEXT(report->error.text);
    facts->pixel_aspect = isnan(within(facts->pixel_aspect, 0.25, 4)) ? 1 : facts->pixel_aspect;
    return !report->size ||
           (report->size <= WIRE_MAX_DATA_BYTES && facts->frame < INT64_MAX && facts->width > 0 &&
            facts->height > 0 && !plane_size_too_large(facts->width, facts->height) && facts->rotation >= 0 &&
            facts->rotation < 360);
}

bool message_send(int socket, const void *message, size_t size) {
    ssize_t sent = 0;
    while ((sent = send(socket, message, size, MSG_NOSIGNAL)) < 0 && errno == EINTR)
        continue;
    return sent >= 0;
}

/* A peer that closed with something unread shows once as ECONNRESET, ahead of what it had sent. */
size_t message_receive(int socket, void *message, size_t size) {
    ssize_t count = 0;
    while ((count = recv(socket, message, size, 0)) < 0 && (errno == EINTR || errno == ECONNRESET))
        continue;
    errno = count < 0 ? errno : 0;
    return count < 0 ? 0 : (size_t)count;
}

size_t message_receive_with(int socket, void *message, size_t size, int *descriptor) {
    *descriptor = -1;
    ssize_t count = 0;
    while ((count = wire_receive(socket, message, size, descriptor)) < 0 && errno == EAGAIN)
        poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, -1);
    return count < 0 ? 0 : (size_t)count;
}
