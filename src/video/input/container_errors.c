/* Why a call on a container failed, in words that hold no secret. */
#include "video/input/container.h"

#include "video/input/file/recording.h"
#include "video/url.h"

#include <libavutil/avstring.h>

#define GROWING "it was still growing, so this is not all of it; follow = yes reads on as it grows"

static bool last_said(const struct container *self, const char *opening) {
    return av_strstart(self->log.last_error, opening, NULL);
}

/* FFmpeg shows how far it got only by its error. Once the input is open, another thread has the history. */
static void note_reached(const struct container *self, enum input_step step) {
    if (self->is_open)
        return;
    self->history->attempt.passed[STEP_CONNECTION] = step > STEP_CONNECTION;
    self->history->attempt.step = step;
}

static int explain_refusal(const struct container *self, int code, struct error *error) {
    if (self->log.bad_certificate)
        return FAIL(error, EKEYREJECTED,
                    "its certificate is not trusted, or is for another host; see ca_file");
    if (code == AVERROR_HTTP_UNAUTHORIZED)
        return FAIL(error, EACCES, "wrong user or password (401)");
    if (code == AVERROR_HTTP_FORBIDDEN)
        return FAIL(error, EACCES, "access is forbidden (403)");
    if (self->log.login_wrong)
        return FAIL(error, EACCES, "wrong user or password");
    if (self->log.login_lacking)
        return FAIL(error, EACCES, "it needs a login; FFmpeg's RTMP client takes " URL_RTMP_LOGIN_RULE);
    return 0;
}

int container_explain(const struct container *container, int code, const char *if_invalid,
                      struct error *error) {
    if (container_is_cancelled(container))
        return FAIL(error, ECANCELED, "stopped");
    const int refusal = explain_refusal(container, code, error);
    const enum input_step step = container->is_open ? STEP_KEYFRAME : container->history->attempt.step;
    if (refusal) {
        note_reached(container, refusal == -EACCES ? STEP_LOGIN : STEP_CERTIFICATE);
        return refusal;
    }
    if (code == AVERROR(ENOMEM) || container->log.no_memory)
        return FAIL_NO_MEMORY(error);
    if (container_timed_out(container))
        return FAIL(error, ETIMEDOUT, "timed out: no %s for %g s", step == STEP_KEYFRAME ? "video" : "answer",
                    container->patience);
    if (last_said(container, "Error setting option"))
        return FAIL(error, EINVAL, "FFmpeg refuses the value of one of its options");
    if (code == AVERROR(EIO) && av_strstart(container->access.name, "srt:", NULL))
        return FAIL(error, EIO, "the connection broke, or its passphrase or streamid was refused");
    if (container->log.foreign_address || (code == AVERROR(EADDRNOTAVAIL) && container->access.datagrams))
        return FAIL(error, EIO,
                    "it names the address to listen on, which must be this machine's, or 0.0.0.0");
    bool invalid = code == AVERROR_INVALIDDATA || code == AVERROR_EOF || code == AVERROR(EINVAL);
    error_format(error, "%s", invalid ? if_invalid : av_err2str(code));
    /* FFmpeg's words about a network input, or a playlist's URLs, may quote secrets. */
    if (container->access.network && last_said(container, "Failed to resolve")) {
        note_reached(container, STEP_NAME);
        return FAIL(error, EIO, "its host's name cannot be resolved");
    }
    if (step < STEP_DESCRIPTION && (invalid || av_strstart(error->text, "Server returned", NULL)))
        note_reached(container, STEP_DESCRIPTION);
    if (!container->access.network && container->log.last_error[0] &&
        !strstr(container->log.last_error, "://"))
        error_format(error, "%s (%s)", error->text, container->log.last_error);
    return -EIO;
}

int container_check_finished(struct container *container, int status, struct error *error) {
    if (container->sequence.count && !container->input->follow && (status == 0 || status == -EIO) &&
        sequence_grow(&container->sequence))
        return FAIL(error, EIO, GROWING);
    if (container->download && container->input->follow)
        container->caveat = "it was read as far as the server had it; follow = yes works only on local files";
    if (!container->recording || (status < 0 && status != -EIO && status != -ENODATA))
        return status;
    if (last_said(container, "moov atom not found") &&
        recording_is_open_elsewhere(container->recording, true))
        return FAIL(error, EIO,
                    "it is still being written, and an MP4 cannot be read before it is finished, unless it "
                    "is fragmented");
    if (container->followed) {
        if (recording_is_open_elsewhere(container->recording, true))
            container->caveat =
                "it has stopped growing, but is still open for writing; a longer timeout waits longer";
        return status;
    }
    const enum recording_state state =
        recording_state(container->recording, container->size, status < 0, container->cancelled);
    if (state == RECORDING_GROWING || (state == RECORDING_HELD_OPEN && status < 0))
        return FAIL(error, EIO, GROWING);
    if (state == RECORDING_HELD_OPEN)
        container->caveat =
            "it may still be growing, as it is open for writing; follow = yes reads on as it grows";
    return status;
}
