#include "video/input/rtsp/settings.h"

#include "base/text.h"
#include "config.h"
#include "video/input/net/udp.h"

#include <libavutil/avstring.h>
#include <libavutil/eval.h>
#include <limits.h>
#include <string.h>

/* Where Linux puts its own temporary ports, so that none is taken that a service will want. */
enum { LOWEST_USUAL_PORT = 32768, HIGHEST_USUAL_PORT = 60999, LOWEST_PORT = 5000, HIGHEST_PORT = 65000 };

static const char *text_of(const AVDictionary *ffmpeg, const char *name, const char *otherwise) {
    const AVDictionaryEntry *entry = av_dict_get(ffmpeg, name, NULL, 0);
    return entry ? entry->value : otherwise;
}

/* Leaves `number` alone if the option is absent. */
static int read_number(const AVDictionary *ffmpeg, const char *name, int highest, int *number,
                       struct error *error) {
    const char *text = text_of(ffmpeg, name, NULL);
    char *end = NULL;
    const double value = text ? av_strtod(text, &end) : *number;
    if ((text && *end) || !(value >= 1 && value <= highest))
        return FAIL(error, EINVAL, FFMPEG_PREFIX "%s must be a number from 1 to %d", name, highest);
    *number = (int)value;
    return 0;
}

static int read_carriers(struct rtsp_settings *self, const char *flags, struct error *error) {
    char names[128];
    av_strlcpy(names, flags, sizeof names);
    for (char *plus = names; (plus = strchr(plus, '+'));)
        *plus = ',';
    self->tunnel = av_match_name("https", names)  ? TUNNEL_HTTPS
                   : av_match_name("http", names) ? TUNNEL_HTTP
                                                  : TUNNEL_NONE;
    self->allowed[CARRIER_TCP] = self->tunnel || av_match_name("tcp", names);
    self->allowed[CARRIER_UDP] = !self->tunnel && av_match_name("udp", names);
    self->allowed[CARRIER_MULTICAST] = !self->tunnel && av_match_name("udp_multicast", names);
    if (!self->allowed[CARRIER_TCP] && !self->allowed[CARRIER_UDP] && !self->allowed[CARRIER_MULTICAST])
        return FAIL(error, EINVAL,
                    FFMPEG_PREFIX "rtsp_transport must be tcp, udp, udp_multicast, http or https");
    return 0;
}

int rtsp_settings_read(struct rtsp_settings *settings, const struct input_options *input,
                       const AVDictionary *ffmpeg, struct error *error) {
    static const char *const carriers[] = {
        [TRANSPORT_AUTO] = "tcp+udp+udp_multicast", [TRANSPORT_TCP] = "tcp", [TRANSPORT_UDP] = "udp"};
    const bool names_ports = text_of(ffmpeg, "min_port", NULL) || text_of(ffmpeg, "max_port", NULL);
    *settings = (struct rtsp_settings){.lowest_port = names_ports ? LOWEST_PORT : LOWEST_USUAL_PORT,
                                       .highest_port = names_ports ? HIGHEST_PORT : HIGHEST_USUAL_PORT,
                                       .buffer_bytes = UDP_USUAL_BUFFER_BYTES};
    text_printable(settings->user_agent, sizeof settings->user_agent,
                   text_of(ffmpeg, "user_agent", PACKAGE_NAME "/" PACKAGE_VERSION));
    if (read_carriers(settings, text_of(ffmpeg, "rtsp_transport", carriers[input->transport]), error) < 0 ||
        read_number(ffmpeg, "min_port", UINT16_MAX, &settings->lowest_port, error) < 0 ||
        read_number(ffmpeg, "max_port", UINT16_MAX, &settings->highest_port, error) < 0 ||
        read_number(ffmpeg, "buffer_size", INT_MAX, &settings->buffer_bytes, error) < 0)
        return -EINVAL;
    settings->lowest_port += settings->lowest_port % 2;
    if (settings->highest_port <= settings->lowest_port)
        return FAIL(error, EINVAL,
                    FFMPEG_PREFIX "min_port to max_port must hold an even port and the next one");
    return 0;
}
