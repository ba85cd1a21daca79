#include "video/input/rtsp/session.h"

#include "base/clock.h"
#include "video/ffmpeg_log.h"
#include "video/input/rtsp/track.h"
#include "video/url.h"

#include <libavutil/avstring.h>
#include <libavutil/common.h>
#include <libavutil/error.h>
#include <libavutil/mem.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

/* Some cameras end a session sooner than they say, or than RTSP's default of 60 s. */
static const double longest_keep_alive_seconds = 10, shortest_keep_alive_seconds = 0.25;
/* Video by UDP may go on after the server has hung up. This much silence shows that it has not. */
static const double orphan_seconds = 1;

enum { MAX_REDIRECTIONS = 5, REDIRECTED = 1 };
enum {
    REDIRECTION = 300,
    REFUSAL = 400,
    UNAUTHORIZED = 401,
    FORBIDDEN = 403,
    NOT_FOUND = 404,
    NO_BANDWIDTH = 453,
    UNAVAILABLE = 503
};

struct rtsp_session {
    struct rtsp_settings settings;
    char *uri;       /* of the camera, with no login */
    char *aggregate; /* for requests about the whole session */
    char *description;
    struct sdp sdp;
    struct rtsp_track track;
    bool login_withheld;

    bool asks_parameter, keep_alive_failed;
    double next_keep_alive;
    bool drained;          /* the control connection has nothing to read */
    double orphaned_until; /* 0 while it is open */
    struct rtsp_control control;
};

/* Puts the port in, as some cameras need it, and escapes what would break the request's line. */
static char *make_uri(const char *url) {
    const struct endpoint endpoint = endpoint_of(url);
    const bool is_v6 = strchr(endpoint.host, ':');
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprintf(&out, "%s://%s", endpoint.secure ? "rtsps" : "rtsp", is_v6 ? "[" : "");
    url_append_without_spaces(&out, endpoint.host);
    av_bprintf(&out, "%s:%d", is_v6 ? "]" : "", endpoint.port);
    url_append_without_spaces(&out, endpoint.path);
    char *uri = NULL;
    av_bprint_finalize(&out, av_bprint_is_complete(&out) ? &uri : NULL);
    return uri;
}

static bool is_rtsp_url(const char *text) {
    return text && (av_stristart(text, "rtsp://", NULL) || av_stristart(text, "rtsps://", NULL));
}

/* Cameras expect a relative control to be appended, even after a query, and not resolved as RFC 3986 has it.
 */
static char *resolve(const char *base, const char *control) {
    if (is_rtsp_url(control))
        return av_strdup(control);
    if (!control || !*control || !strcmp(control, "*"))
        return av_strdup(base);
    const bool base_has_slash = base[strlen(base) - 1] == '/';
    return av_asprintf("%s%s%s", base, base_has_slash || strchr("/?", *control) ? "" : "/",
                       control + (base_has_slash && *control == '/'));
}

static int aim(struct rtsp_session *self, const char *url, struct error *error) {
    char *uri = make_uri(url);
    if (!uri)
        return FAIL_NO_MEMORY(error);
    av_free(self->uri);
    self->uri = uri;
    self->control.endpoint = endpoint_of(uri);
    return 0;
}

static int follow(struct rtsp_session *self, const char *location, struct error *error) {
    struct rtsp_control *control = &self->control;
    const int origin = (int)(control->endpoint.path - self->uri);
    char *url = *location == '/' ? av_asprintf("%.*s%s", origin, self->uri, location) : av_strdup(location);
    int status = is_rtsp_url(url) && strlen(url) < URL_MAX_BYTES
                     ? 0
                     : FAIL(error, EIO, "it redirects to something that is not an RTSP URL");
    if (status == 0 && control->endpoint.secure && !endpoint_of(url).secure)
        status = FAIL(error, EIO, "it redirects to a URL without TLS, which is not followed");
    if (status == 0 &&
        (url_has_user(url) || av_strcasecmp(endpoint_of(url).host, control->endpoint.host) != 0)) {
        self->login_withheld = control->auth.user && !url_has_user(url);
        status = auth_set_login(&control->auth, url, "", "", error);
    }
    control->auth.active = false;
    control->auth.rank = 0;
    rtsp_control_close(control);
    if (status == 0)
        status = aim(self, url, error);
    av_free(url);
    return status < 0 ? status : REDIRECTED;
}

/* Returns 0 for a success, REDIRECTED, or an error. */
static int judge(struct rtsp_session *self, const char *method, const struct net_message *reply,
                 struct error *error) {
    if (reply->status < REDIRECTION)
        return 0;
    if (reply->status < REFUSAL)
        return follow(self, net_message_header(reply, "Location"), error);
    if (reply->status == FORBIDDEN) {
        self->control.client->history->attempt.step = STEP_LOGIN;
        return FAIL(error, EACCES, "access is forbidden (403)");
    }
    if (reply->status == NOT_FOUND)
        return FAIL(error, ENOENT, "it has no stream at that path (404)");
    if (reply->status == NO_BANDWIDTH || reply->status == UNAVAILABLE)
        return FAIL(error, EBUSY, "it is not ready, or has too many clients (%d)", reply->status);
    return FAIL(error, EIO, "it refuses the request %s (%d)", method, reply->status);
}

/* Some cameras refuse OPTIONS and work all the same. */
static int greet(struct rtsp_session *self, struct error *error) {
    struct net_message reply;
    int status = rtsp_control_request(&self->control, "OPTIONS", self->uri, "", &reply, error);
    self->asks_parameter = av_stristr(net_message_header(&reply, "Public"), "GET_PARAMETER");
    if (status == 0 && (reply.status < REFUSAL || reply.is_http))
        status = judge(self, "OPTIONS", &reply, error);
    net_message_free(&reply);
    return status;
}

static int keep_description(struct rtsp_session *self, struct net_message *reply, struct error *error) {
    history_pass(self->control.client->history, STEP_LOGIN, auth_name(&self->control.auth));
    FFSWAP(char *, self->description, reply->body);
    ffmpeg_log_own("RTSP description: %s", self->description);
    const int status = sdp_parse(self->description, &self->sdp, error);
    if (status < 0)
        return status;
    const char *base = net_message_header(reply, "Content-Base");
    if (!*base)
        base = net_message_header(reply, "Content-Location");
    av_free(self->aggregate);
    self->aggregate = is_rtsp_url(self->sdp.session_control) ? av_strdup(self->sdp.session_control)
                      : *base == '/' ? av_asprintf("%.*s%s", (int)(self->control.endpoint.path - self->uri),
                                                   self->uri, base)
                                     : av_strdup(is_rtsp_url(base) ? base : self->uri);
    return self->aggregate ? 0 : FAIL_NO_MEMORY(error);
}

static int describe(struct rtsp_session *self, struct error *error) {
    struct net_message reply;
    int status = rtsp_control_request(&self->control, "DESCRIBE", self->uri, "Accept: application/sdp\r\n",
                                      &reply, error);
    if (status == 0)
        status = judge(self, "DESCRIBE", &reply, error);
    if (status == 0)
        status = keep_description(self, &reply, error);
    net_message_free(&reply);
    return status;
}

static int play(struct rtsp_session *self, struct error *error) {
    struct net_message reply = {0};
    char *uri = resolve(self->aggregate, self->sdp.control);
    int status = uri ? rtsp_track_set_up(&self->track, &self->control, &self->settings, uri, &reply, error)
                     : FAIL_NO_MEMORY(error);
    av_free(uri);
    if (status == 0)
        status = judge(self, "SETUP", &reply, error);
    net_message_free(&reply);
    if (status == 0)
        status = rtsp_control_request(&self->control, "PLAY", self->aggregate, "Range: npt=0.000-\r\n",
                                      &reply, error);
    if (status == 0)
        status = judge(self, "PLAY", &reply, error);
    net_message_free(&reply);
    return status;
}

static void plan_keep_alive(struct rtsp_session *self) {
    const double timeout = self->control.session_timeout;
    self->next_keep_alive =
        clock_monotonic() + av_clipd(timeout > 0 ? timeout / 3 : INFINITY, shortest_keep_alive_seconds,
                                     longest_keep_alive_seconds);
}

static int start(struct rtsp_session *self, struct error *error) {
    int status = REDIRECTED;
    for (int redirections = 0; status == REDIRECTED; redirections++) {
        if (redirections > MAX_REDIRECTIONS)
            return FAIL(error, EIO, "it redirects more than %d times", MAX_REDIRECTIONS);
        if ((status = greet(self, error)) == 0 && (status = describe(self, error)) == 0)
            status = play(self, error);
    }
    if (status == -EACCES && self->login_withheld)
        return FAIL(error, EACCES,
                    "it redirects to another host, which is not given the login; use that host's URL");
    if (status < 0)
        return status;
    static const char *const names[RTSP_CARRIERS] = {"tcp", "udp", "multicast"};
    self->control.client->history->attempt.transport = names[self->track.carrier];
    plan_keep_alive(self);
    return 0;
}

int rtsp_session_open(const struct net_client *client, const char *url, const struct rtsp_settings *settings,
                      struct rtsp_session **session, struct error *error) {
    struct rtsp_session *self = *session = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(error);
    self->settings = *settings;
    self->control.client = client;
    self->control.user_agent = self->settings.user_agent;
    self->control.tunnel = settings->tunnel;
    self->control.auth.failed_attempts = client->history->refusals;
    int status =
        auth_set_login(&self->control.auth, url, client->input->user, client->input->password, error);
    if (status == 0)
        status = aim(self, url, error);
    return status < 0 ? status : start(self, error);
}

const struct sdp *rtsp_session_description(const struct rtsp_session *session) {
    return &session->sdp;
}

static void keep_alive(struct rtsp_session *self) {
    plan_keep_alive(self);
    rtsp_control_send(&self->control, self->asks_parameter ? "GET_PARAMETER" : "OPTIONS", self->aggregate,
                      "");
}

/* One that is refused is sent again at once, with a new nonce or as the other kind of request. */
static void note_keep_alive(struct rtsp_session *self, struct net_message *reply) {
    const bool failed = reply->status >= REFUSAL;
    if (reply->status == UNAUTHORIZED)
        auth_take_challenge(&self->control.auth, reply, 0, &(struct error){0});
    else if (failed)
        self->asks_parameter = !self->asks_parameter;
    if (failed && !self->keep_alive_failed)
        self->next_keep_alive = 0;
    self->keep_alive_failed = failed;
    net_message_free(reply);
}

static int read_control(struct rtsp_session *self, uint8_t **data) {
    struct rtsp_item item;
    const int status = rtsp_control_read(&self->control, &item);
    self->drained = status < 0;
    if (status == 0 && item.packet) {
        *data = item.packet;
        return rtsp_track_takes_channel(&self->track, item.channel) ? item.size : 0;
    }
    if (status == 0)
        note_keep_alive(self, &item.reply);
    if (status == 0 || status == -EAGAIN)
        return 0;
    rtsp_control_close(&self->control);
    self->orphaned_until = clock_monotonic() + (self->track.udp ? orphan_seconds : 0);
    return 0;
}

static int read_datagram(struct rtsp_session *self, double until, uint8_t **data) {
    const bool is_open = tcp_is_open(&self->control.tcp);
    struct datagram datagram;
    const int size = udp_receive(self->track.udp, is_open ? self->control.tcp.fd : -1,
                                 is_open ? until : fmin(until, self->orphaned_until), &datagram);
    self->drained = size > 0 || !is_open;
    if (size <= 0 || !rtsp_track_takes_sender(&self->track, &datagram.sender))
        return size < 0 ? AVERROR_EXIT : 0;
    if (!is_open)
        self->orphaned_until = clock_monotonic() + orphan_seconds;
    *data = datagram.data;
    return size;
}

static int receive(void *context, double until, uint8_t **data) {
    struct rtsp_session *self = context;
    const double now = clock_monotonic();
    if (self->orphaned_until != 0 && now >= self->orphaned_until)
        return AVERROR_EOF;
    if (now >= self->next_keep_alive)
        keep_alive(self);
    if (!self->drained)
        return net_should_stop(self->control.client) ? AVERROR_EXIT : read_control(self, data);
    if (self->track.udp)
        return read_datagram(self, fmin(until, self->next_keep_alive), data);
    self->drained = false;
    return tcp_wait(&self->control.tcp, fmin(until, self->next_keep_alive)) < 0 ? AVERROR_EXIT : 0;
}

static void send_report(void *context, const uint8_t *data, size_t size) {
    struct rtsp_session *self = context;
    rtsp_track_send_report(&self->track, data, size);
}

struct rtp_transport rtsp_session_transport(struct rtsp_session *session) {
    return (struct rtp_transport){receive, send_report, session};
}

/* Video that meets a closed socket resets the connection, and the camera may then never read the request. The
 * client has been told to stop, so this cannot use its waits. */
static void await_last_reply(struct tcp *tcp) {
    enum { STEP_MS = 10 };
    const double until = clock_monotonic() + 0.2;
    uint8_t bytes[16384];
    for (int count = 0; tcp_is_open(tcp) && count != -EPIPE && clock_monotonic() < until;) {
        count = tcp_read(tcp, bytes, sizeof bytes);
        if (count > 0 && memmem(bytes, (size_t)count, "RTSP/1.", strlen("RTSP/1.")))
            return;
        if (count == -EAGAIN)
            poll(&(struct pollfd){.fd = tcp->fd, .events = POLLIN}, 1, STEP_MS);
    }
}

void rtsp_session_close(struct rtsp_session *session) {
    if (!session)
        return;
    if (session->control.session && session->aggregate) {
        rtsp_control_send(&session->control, "TEARDOWN", session->aggregate, "");
        await_last_reply(&session->control.tcp);
    }
    rtsp_control_close(&session->control);
    auth_free(&session->control.auth);
    rtsp_track_close(&session->track);
    av_free(session->uri);
    av_free(session->aggregate);
    av_free(session->description);
    free(session);
}
