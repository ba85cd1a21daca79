#include "video/input/rtp/sdp.h"

#include <libavutil/avstring.h>
#include <stdlib.h>
#include <string.h>

enum { LAST_PAYLOAD_TYPE = 127 };

const struct sdp_format *sdp_find(const struct sdp *sdp, int type) {
    for (int i = 0; i < sdp->count; i++)
        if (sdp->formats[i].type == type)
            return &sdp->formats[i];
    return NULL;
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t");
}

/* Reads a payload type, and moves past it. Returns NULL if there is none, or no room for it. */
static struct sdp_format *read_format(struct sdp *self, const char **text) {
    char *end = NULL;
    const long type = strtol(*text, &end, 10);
    if (end == *text || type < 0 || type > LAST_PAYLOAD_TYPE)
        return NULL;
    *text = skip_spaces(end);
    const struct sdp_format *known = sdp_find(self, (int)type);
    if (known)
        return &self->formats[known - self->formats];
    if (self->count == SDP_MAX_FORMATS)
        return NULL;
    self->formats[self->count].type = (int)type;
    return &self->formats[self->count++];
}

/* What follows "m=video" is a port, a protocol and the payload types. */
static void read_media(struct sdp *self, const char *text) {
    for (int skipped = 0; skipped < 2; skipped++)
        text = skip_spaces(text) + strcspn(skip_spaces(text), " \t");
    while (read_format(self, &text))
        continue;
}

static void read_attribute(struct sdp *self, const char *line) {
    const char *value = NULL;
    struct sdp_format *format = NULL;
    if (av_stristart(line, "a=control:", &value))
        self->control = skip_spaces(value);
    else if (av_stristart(line, "a=crypto:", &value))
        self->crypto = value;
    else if (av_stristart(line, "a=rtpmap:", &value) && (format = read_format(self, &value)))
        format->encoding = value;
    else if (av_stristart(line, "a=fmtp:", &value) && (format = read_format(self, &value)))
        format->parameters = value;
    else if (av_stristart(line, "a=framesize:", &value) && (format = read_format(self, &value)))
        format->frame_size = value;
}

int sdp_parse(char *text, struct sdp *sdp, struct error *error) {
    *sdp = (struct sdp){0};
    bool in_media = false, in_video = false;
    char *rest = NULL;
    for (char *line = av_strtok(text, "\r\n", &rest); line; line = av_strtok(NULL, "\r\n", &rest)) {
        for (size_t end = strlen(line); end && av_isspace(line[end - 1]);)
            line[--end] = '\0';
        const char *start = skip_spaces(line);
        const char *value = NULL;
        if (av_stristart(start, "m=", NULL)) {
            if (in_video)
                break;
            in_media = true;
            if ((in_video = av_stristart(start, "m=video", &value)))
                read_media(sdp, value);
        } else if (in_video) {
            read_attribute(sdp, start);
        } else if (!in_media && av_stristart(start, "a=control:", &value)) {
            sdp->session_control = skip_spaces(value);
        }
    }
    return in_video ? 0
                    : FAIL(error, ENODATA, in_media ? "there is no video in it" : "its description is empty");
}
