#include "video/input/rtsp/control.h"

#include "video/ffmpeg_log.h"

#include <libavutil/avstring.h>
#include <libavutil/base64.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>
#include <libavutil/random_seed.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 200, REDIRECTION = 300, UNAUTHORIZED = 401, TLS_ALERT = 21, USUAL_CHANNELS = 8 };

static int write_bytes(struct rtsp_control *self, const void *data, size_t size) {
    if (!tcp_is_open(&self->tcp))
        return -EPIPE;
    if (!tcp_is_open(&self->post))
        return tcp_write(&self->tcp, data, size);
    const size_t room = AV_BASE64_SIZE(size);
    char *encoded = av_malloc(room);
    const int status = encoded && av_base64_encode(encoded, (int)room, data, (int)size)
                           ? tcp_write(&self->post, encoded, room - 1)
                           : -ENOMEM;
    av_free(encoded);
    return status;
}

/* Consumes `text`. With no `tcp`, it goes the way that requests do. */
static int write_text(struct rtsp_control *self, struct tcp *tcp, AVBPrint *text) {
    const int status = !av_bprint_is_complete(text) ? -ENOMEM
                       : tcp                        ? tcp_write(tcp, text->str, text->len)
                                                    : write_bytes(self, text->str, text->len);
    av_bprint_finalize(text, NULL);
    return status;
}

int rtsp_control_send(struct rtsp_control *control, const char *method, const char *uri,
                      const char *headers) {
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprintf(&out, "%s %s RTSP/1.0\r\nCSeq: %u\r\nUser-Agent: %s\r\n%s", method, uri, ++control->sequence,
               control->user_agent, headers);
    if (control->session)
        av_bprintf(&out, "Session: %s\r\n", control->session);
    auth_sign(&control->auth, method, uri, &out);
    av_bprintf(&out, "\r\n");
    return write_text(control, NULL, &out);
}

/* Some servers check in this way that the client is still there. */
static void answer_request(struct rtsp_control *self, const struct net_message *request) {
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprintf(&out, "RTSP/1.0 %s\r\nCSeq: %s\r\n\r\n",
               av_match_name(request->method, "OPTIONS,GET_PARAMETER,SET_PARAMETER") ? "200 OK"
                                                                                     : "501 Not Implemented",
               net_message_header(request, "CSeq"));
    write_text(self, NULL, &out);
}

/* Returns how many bytes the packet or message at the buffer's start takes, 0 if more must come, or an error.
 */
static int parse_item(struct rtsp_control *self, struct rtsp_item *item) {
    uint8_t *data = self->buffer + self->start;
    const size_t size = self->end - self->start;
    *item = (struct rtsp_item){0};
    if (!size || *data != '$')
        return size ? net_message_parse(data, size, &item->reply) : 0;
    if (size <= RTSP_FRAME_BYTES)
        return 0;
    /* Among stray bytes, it takes more than a '$' and RTP's version to show where a packet begins. */
    if (data[RTSP_FRAME_BYTES] >> 6 != 2 || !AV_RB16(data + 2) ||
        (self->in_stray_bytes && data[1] >= USUAL_CHANNELS))
        return -EBADMSG;
    *item =
        (struct rtsp_item){.packet = data + RTSP_FRAME_BYTES, .size = AV_RB16(data + 2), .channel = data[1]};
    return size < RTSP_FRAME_BYTES + (size_t)item->size ? 0 : RTSP_FRAME_BYTES + item->size;
}

static int fill(struct rtsp_control *self) {
    memmove(self->buffer, self->buffer + self->start, self->end - self->start);
    self->end -= self->start;
    self->start = 0;
    const int count = tcp_read(&self->tcp, self->buffer + self->end, sizeof self->buffer - self->end);
    self->end += (size_t)FFMAX(count, 0);
    return FFMIN(count, 0);
}

/* Before the first reply, stray bytes fail with -EBADMSG. Later they are passed over, as cameras get the
 * lengths of packets wrong. */
int rtsp_control_read(struct rtsp_control *control, struct rtsp_item *item) {
    for (int status = 0; status == 0;) {
        const int used = parse_item(control, item);
        if (used < 0 && !control->has_replied && !av_isspace(control->buffer[control->start]))
            return -EBADMSG;
        if (used)
            control->in_stray_bytes = used < 0;
        control->start += (size_t)(used < 0 ? 1 : used);
        if (used > 0 && (item->packet || item->reply.status >= OK))
            return 0;
        if (used > 0 && !item->reply.status)
            answer_request(control, &item->reply);
        net_message_free(&item->reply);
        if (!used && (status = fill(control)) == 0 && net_should_stop(control->client))
            status = -EAGAIN;
        if (status < 0)
            return status;
    }
    return 0;
}

/* Video that overtakes the reply to PLAY stands for that, and is left to be read again. */
static int await_reply(struct rtsp_control *self, bool playing, struct net_message *reply) {
    for (;;) {
        struct rtsp_item item;
        const int status = rtsp_control_read(self, &item);
        if (status == 0 && item.packet && playing) {
            self->start -= RTSP_FRAME_BYTES + (size_t)item.size;
            item.reply.status = OK;
        }
        if (status == 0 && item.reply.status) {
            *reply = item.reply;
            self->has_replied = true;
            return 0;
        }
        if (status < 0 && status != -EAGAIN)
            return status;
        if (status < 0 && tcp_wait(&self->tcp, INFINITY) < 0)
            return -EINTR;
    }
}

static int send_tunnel_head(struct rtsp_control *self, struct tcp *tcp, const char *method, uint32_t cookie) {
    const char *path = *self->endpoint.path ? self->endpoint.path : "/";
    const bool is_v6 = strchr(self->endpoint.host, ':');
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprintf(&out, "%s %s HTTP/1.0\r\nHost: %s%s%s:%d\r\nUser-Agent: %s\r\nx-sessioncookie: %08x\r\n%s",
               method, path, is_v6 ? "[" : "", self->endpoint.host, is_v6 ? "]" : "", self->endpoint.port,
               self->user_agent, cookie,
               tcp == &self->post ? "Content-Type: application/x-rtsp-tunnelled\r\nContent-Length: 32767\r\n"
                                  : "Accept: application/x-rtsp-tunnelled\r\n");
    auth_sign(&self->auth, method, path, &out);
    av_bprintf(&out, "Pragma: no-cache\r\nCache-Control: no-cache\r\n\r\n");
    return write_text(self, tcp, &out);
}

/* A tunnel is a GET for what the server sends, and a POST for what we do. It leaves a refusal in `reply`. */
static int open_connection(struct rtsp_control *self, struct net_message *reply, struct error *error) {
    struct endpoint endpoint = self->endpoint;
    endpoint.secure |= self->tunnel == TUNNEL_HTTPS;
    int status = tcp_open(&self->tcp, self->client, &endpoint, error);
    self->local = self->tcp.local;
    if (status < 0 || !self->tunnel)
        return status;
    const uint32_t cookie = av_get_random_seed();
    if ((status = send_tunnel_head(self, &self->tcp, "GET", cookie)) < 0 ||
        (status = await_reply(self, false, reply)) < 0)
        return status;
    if (reply->status != OK) {
        rtsp_control_close(self);
        return 0;
    }
    net_message_free(reply);
    reply->status = 0;
    status = tcp_open(&self->post, self->client, &endpoint, error);
    return status < 0 ? status : send_tunnel_head(self, &self->post, "POST", cookie);
}

static int explain(const struct rtsp_control *self, int status, struct error *error) {
    if (status == -EBADMSG)
        return FAIL(error, EPROTO,
                    self->buffer[self->start] == TLS_ALERT
                        ? "it speaks TLS on this port, so its URL must begin with rtsps://"
                        : "it does not speak RTSP on this port");
    if (status == -EPIPE)
        return FAIL(error, EPIPE, "it hung up without an answer");
    return status == -ENOMEM ? FAIL_NO_MEMORY(error) : status;
}

static int exchange(struct rtsp_control *self, const char *method, const char *uri, const char *headers,
                    struct net_message *reply, struct error *error) {
    *reply = (struct net_message){0};
    int status = tcp_is_open(&self->tcp) ? 0 : open_connection(self, reply, error);
    if (status < 0 || reply->status)
        return explain(self, status, error);
    self->client->history->attempt.step = STEP_DESCRIPTION;
    if ((status = rtsp_control_send(self, method, uri, headers)) == 0)
        status = await_reply(self, !strcmp(method, "PLAY"), reply);
    if (status < 0)
        return explain(self, status, error);
    ffmpeg_log_own("RTSP %s was answered with %d", method, reply->status);
    if (reply->is_http)
        return FAIL(error, EPROTO, "a web server answers on this port; RTSP's is usually 554");
    self->client->on_answer(self->client->stop.opaque);
    return 0;
}

static void note_session(struct rtsp_control *self, const char *header) {
    const char *timeout = net_message_parameter(header, "timeout=");
    if (timeout)
        self->session_timeout = (double)strtol(timeout, NULL, 10);
    if (*header) {
        av_free(self->session);
        self->session = av_strndup(header, strcspn(header, "; \t"));
    }
}

int rtsp_control_request(struct rtsp_control *control, const char *method, const char *uri,
                         const char *headers, struct net_message *reply, struct error *error) {
    for (int refusals = 0;; refusals++) {
        const bool may_reconnect = control->has_replied && strcmp(method, "PLAY") != 0;
        int status = exchange(control, method, uri, headers, reply, error);
        /* Some servers hang up after a refusal, or after every reply. */
        if (status == -EPIPE && may_reconnect) {
            rtsp_control_close(control);
            status = exchange(control, method, uri, headers, reply, error);
        }
        if (status == -EPIPE)
            rtsp_control_close(control);
        if (status == 0 && reply->status < REDIRECTION)
            note_session(control, net_message_header(reply, "Session"));
        if (status < 0 || reply->status != UNAUTHORIZED)
            return status;
        control->client->history->attempt.step = STEP_LOGIN;
        status = auth_take_challenge(&control->auth, reply, refusals, error);
        net_message_free(reply);
        if (status < 0)
            return status;
    }
}

void rtsp_control_close(struct rtsp_control *control) {
    tcp_close(&control->tcp);
    tcp_close(&control->post);
    av_freep(&control->session);
    control->has_replied = false;
    control->start = control->end = 0;
}
