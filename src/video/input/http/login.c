#include "video/input/http/login.h"

#include "video/url.h"

#include <libavutil/avstring.h>
#include <math.h>

enum { UNAUTHORIZED = 401 };

/* As it stands in FFmpeg's request. */
static void append_target(AVBPrint *out, const struct endpoint *endpoint) {
    av_bprintf(out, "%s", *endpoint->path == '/' ? "" : "/");
    char *path = av_strndup(endpoint->path, strcspn(endpoint->path, "#"));
    url_append_without_spaces(out, path ? path : "");
    av_free(path);
}

static int ask(struct tcp *tcp, const char *url) {
    const struct endpoint endpoint = endpoint_of(url);
    const char *host = url_find_login(url).host;
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprintf(&out, "GET ");
    append_target(&out, &endpoint);
    av_bprintf(&out, " HTTP/1.1\r\nHost: %.*s\r\nConnection: close\r\n\r\n", (int)(endpoint.path - host),
               host);
    const int status = av_bprint_is_complete(&out) ? tcp_write(tcp, out.str, out.len) : -ENOMEM;
    av_bprint_finalize(&out, NULL);
    return status;
}

static int read_reply(struct tcp *tcp, struct net_message *reply) {
    uint8_t head[MESSAGE_MAX_HEAD_BYTES];
    int status = 0;
    for (size_t size = 0; status == 0;) {
        const int count = tcp_read(tcp, head + size, sizeof head - size);
        if (count > 0)
            status = net_message_parse(head, size += (size_t)count, reply);
        else
            status = count == -EAGAIN ? FFMIN(tcp_wait(tcp, INFINITY), 0) : count;
    }
    return status;
}

bool http_login_renew(struct auth *auth, const struct net_client *client, const char *url, int refusals) {
    struct error unused;
    if (auth_set_login(auth, url, "", "", &unused) < 0 || !auth->user)
        return false;
    /* This may run beside the thread that owns the history. */
    struct input_history own_history = {0};
    const struct net_client own = {.input = client->input, .history = &own_history, .stop = client->stop};
    const struct endpoint endpoint = endpoint_of(url);
    struct tcp tcp;
    struct net_message reply = {0};
    auth->failed_attempts = client->history->refusals;
    const bool challenged = tcp_open(&tcp, &own, &endpoint, &unused) == 0 && ask(&tcp, url) == 0 &&
                            read_reply(&tcp, &reply) > 0 && reply.status == UNAUTHORIZED &&
                            auth_take_challenge(auth, &reply, refusals, &unused) == 0;
    tcp_close(&tcp);
    net_message_free(&reply);
    return auth->active = challenged && !auth_is_plain(auth);
}

void http_login_sign(struct auth *auth, const struct access *access, const char *url,
                     AVDictionary **options) {
    if (!auth->active)
        return;
    const struct endpoint home = endpoint_of(access->name);
    const struct endpoint there = strstr(url, "://") ? endpoint_of(url) : (struct endpoint){0};
    const AVDictionaryEntry *own = av_dict_get(access->options, "headers", NULL, 0);
    AVBPrint headers, target;
    av_bprint_init(&headers, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprint_init(&target, 0, AV_BPRINT_SIZE_UNLIMITED);
    if (there.path && !av_strcasecmp(there.host, home.host) && there.port == home.port) {
        append_target(&target, &there);
        auth_sign(auth, "GET", target.str, &headers);
    }
    av_bprintf(&headers, "%s", own ? own->value : "");
    av_dict_set(options, "headers", headers.len ? headers.str : NULL, 0);
    av_bprint_finalize(&headers, NULL);
    av_bprint_finalize(&target, NULL);
}
