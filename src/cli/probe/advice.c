#include "cli/probe/findings.h"

#include <string.h>

/* The longest interval between keyframes that does not get a remark. */
static const double usual_keyframe_seconds = 5;

static const char *advise_on_description(int status) {
    switch (status) {
    case -ENOENT:
        return "Check the URL's path, which differs between makers. The camera's manual or its ONVIF "
               "settings give it.";
    case -EPROTO:
    case -EPIPE:
        return "Check the URL's scheme and port. RTSP usually has the port 554, and RTSPS 322 or 7441.";
    case -EBUSY:
        return "Close other programs that watch this camera, or wait until it has started.";
    case -ENODATA:
        return "Turn the camera's video stream on, or use the URL of another of its streams.";
    case -EPROTONOSUPPORT:
        return "Leave the key transport unset, so that both TCP and UDP are tried.";
    case -ETIMEDOUT:
        return "Check the URL's scheme and port, or give a camera that is slow to wake a longer timeout.";
    default:
        return "Check that the URL is that of the camera's video or snapshot, and not of its web page.";
    }
}

static const char *advise_on_video(const struct findings *self) {
    const char *transport = self->history.attempt.transport;
    if (self->status == -EFBIG)
        return "Lower the camera's resolution, or use its sub-stream.";
    if (self->history.traffic.bytes || self->status == -EBADMSG || self->status == -ENOTSUP)
        return "Set the camera to H.264 with a keyframe every few seconds, and turn off any smart codec such "
               "as H.264+.";
    if (transport && strcmp(transport, "tcp") != 0)
        return "Let UDP from the camera through this machine's firewall, or set transport=tcp.";
    return "Check that the camera is sending. If it takes long to wake, set a longer timeout.";
}

static const char *advise_on_failure(const struct findings *self) {
    if (url_local_path(self->spec->url))
        return "Check that this is a whole video file or a device, and that you may read it. A URL must "
               "begin like rtsp://.";
    switch (self->history.attempt.step) {
    case STEP_NAME:
        return "Check the spelling of the host's name, or use the camera's IP address.";
    case STEP_CONNECTION:
        return "Check the camera's address and port, that it is on, and that its settings have this protocol "
               "turned on.";
    case STEP_CERTIFICATE:
        return self->status == -EKEYREJECTED
                   ? "If this is the camera's own certificate, trust it with the key that the error names."
                   : "Check the port and ca_file. If the camera has no TLS on this port, begin the URL with "
                     "rtsp://.";
    case STEP_LOGIN:
        return "Give the camera's login as user=NAME password=SECRET. Some cameras have a separate account "
               "for their "
               "streams, and lock it for a while after wrong passwords.";
    case STEP_DESCRIPTION:
        return advise_on_description(self->status);
    default:
        return advise_on_video(self);
    }
}

static void add(json_t *advice, bool applies, const char *sentence) {
    if (applies)
        json_array_append_new(advice, json_string(sentence));
}

json_t *findings_advise(const struct findings *findings) {
    json_t *advice = json_array();
    if (!findings->frames) {
        add(advice, true, advise_on_failure(findings));
        return advice;
    }
    const struct input_attempt *attempt = &findings->history.attempt;
    const bool over_udp = attempt->transport && strcmp(attempt->transport, "tcp") != 0;
    const bool loses = findings->history.traffic.packets_lost || findings->suspect_frames;
    const double keyframe_seconds =
        findings->keyframes > 1 ? findings->keyframe_frames / findings->frame_rate : findings->seconds;
    add(advice, findings->status < 0 && findings->live,
        "The video stopped early. Check the camera's power and its network.");
    add(advice, loses && findings->live,
        over_udp
            ? "Video is being lost. Set transport=tcp if the camera offers it, or lower its bit rate."
            : "Video is being lost. Lower the camera's bit rate, or give it a better link to the network.");
    add(advice, findings->live && !findings->refreshes && keyframe_seconds > usual_keyframe_seconds,
        "Keyframes are far apart, so the stream is slow to start and to recover from a loss. Set the "
        "camera's keyframe "
        "interval to a few seconds.");
    add(advice,
        attempt->passed[STEP_CERTIFICATE] && !findings->spec->options.input.tls_verify &&
            !*findings->spec->options.input.tls_fingerprint,
        "The certificate is not checked. Use tls_fingerprint or ca_file in place of tls_verify=no.");
    return advice;
}
