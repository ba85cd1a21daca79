#include "video/input/history.h"

#include "base/text.h"

#include <errno.h>
#include <unistd.h>

/* Less than all of the time-out, so that a camera which returns during a hung attempt is back within it. */
static const double connect_share = 0.8;

/* A camera on a battery, or a relay that starts its source on demand, needs this many time-outs. */
enum { TO_WAKE = 4, TO_WAKE_SLOWLY = 12 };
enum { ATTEMPTS_FOR_EACH_LONG_ONE = 8 };

void history_pass(struct input_history *history, enum input_step step, const char *detail) {
    struct input_attempt *attempt = &history->attempt;
    attempt->passed[step] = true;
    text_printable(attempt->details[step], sizeof attempt->details[step], detail);
    attempt->step = step == STEP_KEYFRAME ? step : step + 1;
}

/* A camera that has worked is not waited for like that, or it would be found late after a power cut. */
static bool waits_long_for_answer(const struct input_history *history) {
    return history->answers_slowly ||
           (!history->has_had_video && history->unanswered % ATTEMPTS_FOR_EACH_LONG_ONE == 1);
}

void history_note_answer(struct input_history *history, double timeouts) {
    history->attempt.answered = true;
    history->answers_slowly = timeouts > connect_share;
}

void history_note_end(struct input_history *history, int status) {
    const struct input_attempt *attempt = &history->attempt;
    const bool had_video = attempt->passed[STEP_KEYFRAME];
    history->has_had_video |= had_video;
    history->refusals = had_video ? 0 : history->refusals + (status == -EACCES);
    history->traffic.bits_per_second = 0;
    if (status == -ETIMEDOUT && !had_video && attempt->answered)
        history->silences++;
    else if (status == -ETIMEDOUT && !had_video)
        history->unanswered++;
}

double history_answer_patience(const struct input_history *history) {
    return waits_long_for_answer(history) ? TO_WAKE : connect_share;
}

bool history_prefers_udp(const struct input_history *history) {
    return history->silences % 2;
}

double history_wake_patience(const struct input_history *history, bool may_choose_transport) {
    if (may_choose_transport && history_prefers_udp(history))
        return 1;
    return history->silences ? TO_WAKE_SLOWLY : TO_WAKE;
}

void history_free(struct input_history *history) {
    if (history->pipe_descriptor)
        close(history->pipe_descriptor);
    history->pipe_descriptor = 0;
}
