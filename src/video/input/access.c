#include "video/input/access.h"

#include "base/integer.h"
#include "video/input/net/udp.h"
#include "video/input/webcams.h"
#include "video/url.h"

#include <arpa/inet.h>
#include <jansson.h>
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <netdb.h>

#define HTTP_PLAIN "http,httpproxy,tcp,crypto,data"
#define TLS ",tls,https,httpproxy"
#define RTSP_SERVER "tcp,udp,rtp,srtp"

enum family { HTTP, RTSP, RTMP, WITHOUT_LOGIN };

static const struct scheme {
    const char *name, *protocols;
    enum family family;
} schemes[] = {
    {"rtsp", RTSP_SERVER, RTSP},       {"rtsps", RTSP_SERVER ",tls", RTSP},
    {"http", HTTP_PLAIN TLS, HTTP},    {"https", HTTP_PLAIN TLS, HTTP},
    {"rtmp", "rtmp,tcp", RTMP},        {"rtmps", "rtmps,tcp,tls,httpproxy", RTMP},
    {"srt", "srt", WITHOUT_LOGIN},     {"udp", "udp", WITHOUT_LOGIN},
    {"rtp", "rtp,udp", WITHOUT_LOGIN}, {"tcp", "tcp", WITHOUT_LOGIN},
};

static const struct scheme *scheme_of(const char *url) {
    const char *rest = NULL;
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (av_stristart(url, schemes[i].name, &rest) && av_strstart(rest, "://", NULL))
            return &schemes[i];
    return NULL;
}

static bool has_option(const AVClass *class, const char *name) {
    return av_opt_find(&class, name, NULL, AV_OPT_FLAG_DECODING_PARAM,
                       AV_OPT_SEARCH_CHILDREN | AV_OPT_SEARCH_FAKE_OBJ);
}

bool access_takes_login(const char *url) {
    return scheme_of(url) && scheme_of(url)->family != WITHOUT_LOGIN;
}

bool access_is_live(const char *url) {
    return url_device_path(url) || (scheme_of(url) && scheme_of(url)->family != HTTP);
}

int access_check_ffmpeg_option(const char *name, struct error *error) {
    char lower[64];
    av_strlcpy(lower, name, sizeof lower);
    for (char *letter = lower; *letter; letter++)
        *letter = (char)av_tolower(*letter);
    lower[strspn(lower, "abcdefghijklmnopqrstuvwxyz0123456789_-")] = '\0';
    if (av_match_name(lower, "protocol_whitelist,safe"))
        return FAIL(error, EINVAL,
                    FFMPEG_PREFIX "%s cannot be set: what an input may open follows from its URL", lower);
    if (av_match_name(lower, "tls_verify,verify,ca_file,cafile"))
        return FAIL(error, EINVAL, FFMPEG_PREFIX "%s cannot be set; use the keys tls_verify and ca_file",
                    lower);
    const AVClass *all = avformat_get_class();
    if (strlen(lower) != strlen(name) ||
        !(has_option(all, lower) || (webcams_load(&(struct error){0}) == 0 && has_option(all, lower))))
        return FAIL(error, EINVAL, "this FFmpeg has no input option '%s'", lower);
    return 0;
}

static int add_users_options(const struct input_options *input, AVDictionary **options, struct error *error) {
    json_t *all = json_loads(input->ffmpeg, 0, NULL);
    const char *name = NULL;
    json_t *value = NULL;
    int status = 0;
    json_object_foreach(all, name, value) {
        if ((status = access_check_ffmpeg_option(name, error)) < 0)
            break;
        /* A config's value is one line, so headers are parted as they are on FFmpeg's command line. */
        const char *text = json_string_value(value);
        char *copy = strcmp(name, "headers") ? av_strdup(text) : av_strireplace(text, "\\r\\n", "\r\n");
        av_dict_set(options, name, copy, AV_DICT_DONT_STRDUP_VAL);
    }
    json_decref(all);
    return status;
}

static int name_on_network(const char *url, const struct scheme *scheme, const struct input_options *input,
                           char **name, struct error *error) {
    if (scheme->family != WITHOUT_LOGIN && url_find_login(url).ambiguous)
        return FAIL(
            error, EINVAL,
            "it is not clear where the URL's login ends; give the login with the keys user and password, "
            "or write a '/' in it as %%2F, a '?' as %%3F and a '#' as %%23; write an '@' in a path as %%40");
    AVBPrint out;
    av_bprint_init(&out, 0, AV_BPRINT_SIZE_UNLIMITED);
    if (scheme->family == WITHOUT_LOGIN)
        av_bprintf(&out, "%s", url);
    else if (scheme->family == RTMP)
        url_append_with_rtmp_login(&out, url, input->user, input->password);
    else
        url_append_with_login(&out, url, input->user, input->password);
    if (!av_bprint_is_complete(&out) || av_bprint_finalize(&out, name) < 0) {
        av_bprint_finalize(&out, NULL);
        return FAIL_NO_MEMORY(error);
    }
    memcpy(*name, scheme->name, strlen(scheme->name)); /* in lower case */
    return 0;
}

/* FFmpeg would listen on every address. It does bind a multicast group, and then takes this for an interface.
 */
static void listen_only_on_host(const char *url, AVDictionary **options) {
    char host[NI_MAXHOST];
    av_url_split(NULL, 0, NULL, 0, host, sizeof host, NULL, NULL, 0, url);
    struct in_addr v4;
    struct in6_addr v6;
    const bool multicast = (inet_pton(AF_INET, host, &v4) == 1 && IN_MULTICAST(ntohl(v4.s_addr))) ||
                           (inet_pton(AF_INET6, host, &v6) == 1 && IN6_IS_ADDR_MULTICAST(&v6));
    if (*host && !multicast)
        av_dict_set(options, "localaddr", host, 0);
}

static void add_defaults(const char *url, struct access *access) {
    if (!access->datagrams)
        return;
    listen_only_on_host(url, &access->options);
    /* A keyframe comes as one burst of datagrams. We read at once, so FFmpeg needs no thread for that. */
    av_dict_set_int(&access->options, "buffer_size", UDP_USUAL_BUFFER_BYTES, 0);
    av_dict_set(&access->options, "fifo_size", "0", 0);
}

/* Where the user has FFmpeg wait for a sender, it is the RTSP server. */
static int prepare_rtsp(const char *url, const struct input_options *input, struct access *access,
                        struct error *error) {
    const AVDictionaryEntry *flags = av_dict_get(access->options, "rtsp_flags", NULL, 0);
    access->rtsp = scheme_of(url) && scheme_of(url)->family == RTSP &&
                   !(flags && strstr(flags->value, "listen")) &&
                   !av_dict_get(access->options, "listen_timeout", NULL, 0);
    return access->rtsp ? rtsp_settings_read(&access->rtsp_settings, input, access->options, error) : 0;
}

void access_secure(const struct input_options *input, AVDictionary **options) {
    av_dict_set_int(options, "tls_verify", input->tls_verify, 0);
    if (*input->ca_file)
        av_dict_set(options, "ca_file", input->ca_file, 0);
}

static int prepare_network(const char *url, const struct input_options *input, struct access *access,
                           const char **protocols, struct error *error) {
    const struct scheme *scheme = scheme_of(url);
    if (!scheme) {
        error_format(error, "a URL's scheme must be one of file, v4l2");
        for (size_t i = 0; i < COUNT_OF(schemes); i++)
            error_format(error, "%s, %s", error->text, schemes[i].name);
        return -EINVAL;
    }
    access->network = true;
    access->http = scheme->family == HTTP;
    access->rtp = !strcmp(scheme->name, "rtp");
    access->datagrams = access->rtp || !strcmp(scheme->name, "udp");
    add_defaults(url, access);
    *protocols = scheme->protocols;
    if (*input->tls_fingerprint && av_match_name(scheme->name, "https,rtmps"))
        return FAIL(error, EINVAL, "tls_fingerprint works only with rtsps://; for %s://, use ca_file",
                    scheme->name);
    return name_on_network(url, scheme, input, &access->name, error);
}

int access_prepare(const char *url, const struct input_options *input, struct access *access,
                   struct error *error) {
    *access = (struct access){.live = access_is_live(url)};
    const char *protocols = "file,crypto,data";
    int status = 0;
    if (url_device_path(url)) {
        access->device = true;
        access->name = av_strdup(url_device_path(url));
    } else if (url_local_path(url)) {
        access->name = av_asprintf("file:%s", url_local_path(url));
    } else {
        status = prepare_network(url, input, access, &protocols, error);
    }
    if (status == 0)
        status = add_users_options(input, &access->options, error);
    if (status == 0)
        status = prepare_rtsp(url, input, access, error);
    access_secure(input, &access->options);
    if (status == 0 &&
        (!access->name || av_dict_set(&access->options, "protocol_whitelist", protocols, 0) < 0))
        return FAIL_NO_MEMORY(error);
    return status;
}

int access_check(const char *url, const struct input_options *input, struct error *error) {
    struct access access;
    int status = access_prepare(url, input, &access, error);
    access_free(&access);
    return status;
}

int access_restrict(struct access *access, const struct input_options *input, const AVInputFormat *format,
                    struct error *error) {
    /* These open what they list without asking us. */
    if (!input->tls_verify || !av_match_name(format->name, "dash,concat"))
        return 0;
    if (av_strstart(access->name, "https", NULL))
        return FAIL(
            error, EPERM,
            "this FFmpeg cannot verify certificates for %s; set tls_verify = no to connect all the same",
            format->long_name ? format->long_name : format->name);
    return av_dict_set(&access->options, "protocol_whitelist", HTTP_PLAIN, 0) < 0 ? FAIL_NO_MEMORY(error) : 0;
}

void access_free(struct access *access) {
    av_freep(&access->name);
    av_dict_free(&access->options);
}
