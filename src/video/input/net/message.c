#include "video/input/net/message.h"

#include <errno.h>
#include <libavutil/avstring.h>
#include <libavutil/common.h>
#include <libavutil/mem.h>
#include <stdlib.h>
#include <string.h>

/* Tells stray bytes from the start of a message at once, and not only at the end of a line. */
static bool may_be_message(const uint8_t *data, size_t size) {
    size_t at = 0;
    while (at < size && at < sizeof((struct net_message *)0)->method &&
           (data[at] == '_' || (data[at] >= 'A' && data[at] <= 'Z')))
        at++;
    if (at < size && (at < strlen("RTSP") || (data[at] != '/' && data[at] != ' ')))
        return false;
    for (; at < size && data[at] != '\r' && data[at] != '\n'; at++)
        if (data[at] < ' ')
            return false;
    return true;
}

/* Returns 0 if its empty line has not come. Some cameras end lines with LF alone. */
static size_t measure_head(const uint8_t *data, size_t size) {
    for (size_t at = 2; at < size; at++)
        if (data[at] == '\n' && (data[at - 1] == '\n' || (data[at - 1] == '\r' && data[at - 2] == '\n')))
            return at + 1;
    return 0;
}

static int parse_first_line(const char *line, struct net_message *message) {
    const size_t word = strcspn(line, " ");
    message->is_http = av_strstart(line, "HTTP/", NULL);
    if (message->is_http || av_strstart(line, "RTSP/", NULL)) {
        const long status = strtol(line + word, NULL, 10);
        message->status = (int)status;
        return status >= 100 && status <= 999 ? 0 : -EBADMSG;
    }
    av_strlcpy(message->method, line, FFMIN(word + 1, sizeof message->method));
    return strstr(line, " RTSP/") ? 0 : -EBADMSG;
}

static char *trim(char *text) {
    for (size_t end = strlen(text); end && av_isspace(text[end - 1]);)
        text[--end] = '\0';
    return text + strspn(text, " \t");
}

static int parse_head(char *head, struct net_message *message) {
    char *rest = NULL;
    const char *first = av_strtok(head, "\r\n", &rest);
    int status = first ? parse_first_line(first, message) : -EBADMSG;
    for (char *line = NULL; status == 0 && (line = av_strtok(NULL, "\r\n", &rest));) {
        char *colon = strchr(line, ':');
        if (!colon)
            continue;
        *colon = '\0';
        status =
            av_dict_set(&message->headers, trim(line), trim(colon + 1), AV_DICT_MULTIKEY) < 0 ? -ENOMEM : 0;
    }
    return status;
}

static int take_body(const uint8_t *data, size_t size, size_t head, struct net_message *message) {
    const long length =
        message->is_http ? 0 : strtol(net_message_header(message, "Content-Length"), NULL, 10);
    if (length < 0 || (size_t)length > MESSAGE_MAX_BYTES - head)
        return -EBADMSG;
    if (head + (size_t)length > size)
        return 0;
    message->body = av_strndup((const char *)data + head, (size_t)length);
    return message->body ? (int)head + (int)length : -ENOMEM;
}

int net_message_parse(const uint8_t *data, size_t size, struct net_message *message) {
    *message = (struct net_message){0};
    const size_t searched = FFMIN(size, MESSAGE_MAX_HEAD_BYTES);
    if (!may_be_message(data, searched))
        return -EBADMSG;
    const size_t head = measure_head(data, searched);
    if (!head)
        return size < MESSAGE_MAX_HEAD_BYTES ? 0 : -EBADMSG;
    char *text = av_strndup((const char *)data, head);
    int status = text ? parse_head(text, message) : -ENOMEM;
    av_free(text);
    if (status == 0)
        status = take_body(data, size, head, message);
    if (status <= 0)
        net_message_free(message);
    return status;
}

const char *net_message_header(const struct net_message *message, const char *name) {
    const AVDictionaryEntry *header = av_dict_get(message->headers, name, NULL, 0);
    return header ? header->value : "";
}

const char *net_message_parameter(const char *header, const char *name) {
    const char *value = NULL;
    for (const char *at = header; at && !value; at = strchr(at, ';')) {
        at += strspn(at, "; \t");
        av_stristart(at, name, &value);
    }
    return value;
}

void net_message_free(struct net_message *message) {
    av_dict_free(&message->headers);
    av_freep(&message->body);
}
