/* Our own RTSP client: it has a camera describe itself and play its video, and keeps that session alive.
 * FFmpeg's client cannot verify a certificate, knows no Digest but MD5's, and hides its RTP. One thread at a
 * time. */
#pragma once

#include "video/input/rtp/packet.h"
#include "video/input/rtp/sdp.h"
#include "video/input/rtsp/settings.h"

struct rtsp_session;

/* `client` must outlast it. Fails with -EINTR, and no text, if the client is to stop. Close it after a
 * failure too. */
int rtsp_session_open(const struct net_client *client, const char *url, const struct rtsp_settings *settings,
                      struct rtsp_session **session, struct error *error);

const struct sdp *rtsp_session_description(const struct rtsp_session *session);
struct rtp_transport rtsp_session_transport(struct rtsp_session *session);

void rtsp_session_close(struct rtsp_session *session);
