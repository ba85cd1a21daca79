/* Acts as an encoder: puts frame after frame of 720p, and asks for each one's field against the last. Each
 * line on standard input is answered with what has come since the last: how many fields, and how long after
 * the put. */
#include "base/clock.h"
#include "base/log.h"
#include "client/mvec.h"
#include "delays.h"
#include "options/flags.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Frames are views of one picture of noise, each a row below the last, so the true vector is known. */
enum { WIDTH = 1280, HEIGHT = 720, FRAME_BYTES = WIDTH * HEIGHT, SLOTS = 64, MOST_IN_FLIGHT = SLOTS / 2 };

static struct {
    mvec_client *client;
    mvec_context *context;
    uint8_t *frames;
    int in_flight;
    double pause;
    uint64_t sent, answered;
    double sent_at[SLOTS];
    struct delays delays;
} self;

static int fail(const char *cause) {
    log_error("%s", cause);
    return -1;
}

static int paint(void) {
    for (size_t slot = 0; self.frames && slot < SLOTS; slot++) {
        for (size_t i = 0; i < FRAME_BYTES; i++) {
            uint32_t mixed = (uint32_t)(slot * WIDTH + i) * 2654435761U;
            self.frames[slot * FRAME_BYTES + i] = (uint8_t)((mixed ^ mixed >> 15) * 2246822519U >> 24);
        }
    }
    return self.frames ? 0 : fail("out of memory");
}

static int send_frame(void) {
    const int slot = (int)(self.sent % SLOTS);
    const int reference = slot ? slot - 1 : 0;
    if (self.pause > 0)
        clock_sleep_until(clock_monotonic() + self.pause);
    self.sent_at[slot] = clock_monotonic();
    if (mvec_put(self.context, slot, self.frames + (size_t)slot * FRAME_BYTES, WIDTH, self.sent) < 0 ||
        mvec_search(self.context, slot, &reference, 1, 0, NULL, self.sent++) < 0)
        return fail(mvec_error());
    return 0;
}

static int check(const mvec_message *reply) {
    const mvec_field *field = mvec_message_field_at(reply, 0);
    if (!field)
        return mvec_message_error(reply) ? fail(mvec_message_error(reply)) : 0;
    delays_add(&self.delays, clock_monotonic() - self.sent_at[field->frame]);
    const mvec_vector middle = mvec_field_vectors(field)[field->rows / 2 * field->cols + field->cols / 2];
    if (mvec_message_tag(reply) != self.answered++ || middle.dx || middle.dy != (field->frame ? 4 : 0))
        return fail("a field is wrong");
    return 0;
}

static int receive_field(void) {
    int status = 0;
    for (uint64_t before = self.answered; status == 0 && self.answered == before;) {
        mvec_message *reply = NULL;
        status = mvec_next(self.client, -1, &reply) < 0 ? fail(mvec_error()) : check(reply);
        mvec_message_free(reply);
    }
    return status;
}

/* Returns 1 at the end of the input. */
static int answer_any_line(void) {
    char line = 0;
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) < 1)
        return 0;
    if (read(STDIN_FILENO, &line, 1) != 1)
        return 1;
    printf("{\"time\": %.6f, \"fields\": %ld", clock_monotonic(), self.delays.count);
    delays_print("round_trip", &self.delays);
    puts("}");
    fflush(stdout);
    memset(&self.delays, 0, sizeof self.delays);
    return 0;
}

static int encode(void) {
    int status = paint();
    while (status == 0) {
        while (status == 0 && self.sent - self.answered < (uint64_t)self.in_flight)
            status = send_frame();
        if (status == 0)
            status = receive_field();
        if (status == 0)
            status = answer_any_line();
    }
    return status;
}

int main(int argc, char **argv) {
    const char *in_flight = "1";
    const char *pause = "0";
    const char *inline_frames = NULL;
    struct command_line line = {
        .command = "bench/encoder",
        .operands = "SOCKET [KEY=VALUE ...]",
        .about = "Submits frames to a daemon, and measures how soon their fields come back.",
        .min_operands = 1,
        .max_operands = MAX_SETTINGS,
        .flags =
            (const struct flag[]){
                {"in-flight", "N", "frames sent ahead of their fields, up to 32 (1)", &in_flight},
                {"pause", "SECONDS", "idle for this long before each frame (0)", &pause},
                {"inline", NULL, "do not use shared memory", &inline_frames},
                {0}},
    };
    if (!flags_parse(&line, argc, argv))
        return line.exit_status;
    self.in_flight = (int)strtol(in_flight, NULL, 10);
    self.pause = strtod(pause, NULL);
    if (self.in_flight < 1 || self.in_flight > MOST_IN_FLIGHT)
        return flags_refuse(line.command, "--in-flight must be from 1 to 32");
    const size_t bytes = (size_t)SLOTS * FRAME_BYTES;
    if (mvec_connect(line.words[0], &self.client) < 0 ||
        mvec_context_open(self.client, WIDTH, HEIGHT, SLOTS, inline_frames ? 0 : bytes,
                          (const char *const *)line.words + 1, &self.context) < 0)
        return -fail(mvec_error());
    self.frames = inline_frames ? malloc(bytes) : mvec_context_memory(self.context);
    return encode() < 0;
}
