#include "base/listen_address.h"

#include "base/text.h"

#include <libavutil/avstring.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HOST_BYTES = 64, PORT_BYTES = 8 };

/* getaddrinfo() would take a larger number round. */
static bool is_port(const char *text) {
    return *text && !text[strspn(text, "0123456789")] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

/* Without its brackets, the end of an IPv6 address would pass for a port. */
static void copy_host(const char *text, const char *colon, char host[static HOST_BYTES]) {
    bool bracketed = colon && *text == '[' && colon[-1] == ']';
    if (!colon || av_stristart(text, "localhost:", NULL))
        snprintf(host, HOST_BYTES, "127.0.0.1");
    else if (bracketed || colon == strchr(text, ':'))
        snprintf(host, HOST_BYTES, "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);
}

int listen_address_parse(const char *text, const char *setting, struct listen_address *address,
                         struct error *error) {
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    char host[HOST_BYTES] = "";
    copy_host(text, colon, host);
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    if (!is_port(port) || getaddrinfo(host, port, &hints, &found) != 0)
        return FAIL(error, EINVAL,
                    "%s must be a port such as 9810, or an IP address and a port such as 0.0.0.0:9810 or "
                    "[::1]:9810, not '%.*s'",
                    setting, text_quotable(text), text);
    address->size = found->ai_addrlen;
    memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return 0;
}

static void format(const struct listen_address *address, char out[static LISTEN_ADDRESS_TEXT_BYTES]) {
    char host[HOST_BYTES] = "";
    char port[PORT_BYTES] = "";
    getnameinfo((const struct sockaddr *)&address->socket, address->size, host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(out, LISTEN_ADDRESS_TEXT_BYTES, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

int listen_address_open(struct listen_address address, char shown[static LISTEN_ADDRESS_TEXT_BYTES],
                        struct error *error) {
    struct sockaddr *name = (struct sockaddr *)&address.socket;
    int fd = socket(name->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool listening = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                     bind(fd, name, address.size) == 0 && listen(fd, SOMAXCONN) == 0 &&
                     getsockname(fd, name, &address.size) == 0;
    int code = errno;
    format(&address, shown);
    if (listening)
        return fd;
    if (fd >= 0)
        close(fd);
    return FAIL(error, EIO, "%s: %s", shown, strerror(code));
}
