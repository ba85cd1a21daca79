/* Inputs whose packets we receive ourselves: RTSP, RTP and UDP. */
#include "video/input/container.h"

#include "video/input/net/listener.h"
#include "video/input/rtp/payload.h"

/* Our own code has the words for its failures, unless the container stopped it. */
static int explain(const struct container *self, int status, struct error *error) {
    return status == -EINTR ? container_explain(self, AVERROR_EXIT, "", error) : status;
}

static int open_rtp(struct container *self, struct rtp_transport transport, const struct sdp *sdp,
                    struct error *error) {
    self->history->attempt.step = STEP_KEYFRAME;
    const int status = rtp_reader_open(transport, sdp, self->history, &self->rtp, error);
    return status == -EPIPE ? FAIL(error, EIO, "it hung up before it sent any video")
                            : explain(self, status, error);
}

int container_prepare_rtsp(struct container *container, const char *url, struct error *error) {
    const int status =
        rtsp_session_open(&container->client, url, &container->access.rtsp_settings, &container->rtsp, error);
    if (status < 0)
        return explain(container, status, error);
    const struct sdp *sdp = rtsp_session_description(container->rtsp);
    char announced[24];
    payload_name_announced(sdp, announced, sizeof announced);
    history_pass(container->history, STEP_DESCRIPTION, announced);
    return open_rtp(container, rtsp_session_transport(container->rtsp), sdp, error);
}

int container_prepare_datagrams(struct container *container, const char *url, struct error *error) {
    static const struct sdp undescribed;
    const int code = listener_open(&container->client, &container->access, url, &container->listener);
    if (code < 0)
        return container_explain(container, code, "its address or one of its options is wrong", error);
    history_pass(container->history, STEP_CONNECTION, "listening");
    container->history->attempt.step = STEP_KEYFRAME;
    if (container->access.rtp)
        return open_rtp(container, listener_transport(container->listener), &undescribed, error);
    container->format->pb = listener_io(container->listener);
    return 0;
}

void container_close_rtp(struct container *container) {
    rtp_reader_close(container->rtp);
    rtsp_session_close(container->rtsp);
    listener_close(container->listener);
}
