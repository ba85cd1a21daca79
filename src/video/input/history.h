/* What an input's connections have shown. It outlasts them, so that each attempt can learn from those before.
 * It starts zeroed, and belongs to the thread that opens the input. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum input_step {
    STEP_NAME,
    STEP_CONNECTION,
    STEP_CERTIFICATE,
    STEP_LOGIN,
    STEP_DESCRIPTION,
    STEP_KEYFRAME,
    INPUT_STEPS
};

/* How far the latest connection got. No text in it is secret. */
struct input_attempt {
    enum input_step step; /* the one that is under way, or that failed */
    bool passed[INPUT_STEPS];
    char details[INPUT_STEPS][64];
    bool answered;         /* the server is awake, though its camera may not be yet */
    const char *transport; /* of RTSP's video; never freed */
    char oddity[128];      /* a fault of the camera that is being worked around */
};

/* Any thread may read these. */
struct input_traffic {
    _Atomic uint64_t bytes, bits_per_second; /* of video */
    _Atomic uint64_t packets, packets_lost;  /* of RTP */
};

struct input_history {
    struct input_attempt attempt;
    struct input_traffic traffic;
    unsigned unanswered, silences, refusals; /* attempts that ended in each way */
    bool has_had_video, answers_slowly;
    bool is_named_pipe;
    int pipe_descriptor; /* if not 0, it keeps that pipe open for the next writer */
};

/* Notes that a step has gone well, and that the next is under way. */
void history_pass(struct input_history *history, enum input_step step, const char *detail);

/* Call at a server's first answer, with the multiple of the time-out that it took. */
void history_note_answer(struct input_history *history, double timeouts);

/* Call when a connection has ended with `status`, or has failed to open. */
void history_note_end(struct input_history *history, int status);

/* In multiples of the time-out: the wait for a server's first answer, and then for its first video. */
double history_answer_patience(const struct input_history *history);
double history_wake_patience(const struct input_history *history, bool may_choose_transport);

/* Whether to ask for UDP first, as the camera has agreed to TCP and then sent nothing. */
bool history_prefers_udp(const struct input_history *history);

void history_free(struct input_history *history);
