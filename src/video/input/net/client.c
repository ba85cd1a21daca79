#include "video/input/net/client.h"

#include "base/clock.h"
#include "video/url.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <math.h>

/* How often a wait asks whether to give up. A camera of 5 frames a second then wakes only for its frames. */
static const double poll_seconds = 0.25;

struct endpoint endpoint_of(const char *url) {
    static const struct {
        const char *scheme;
        int port;
        bool secure;
    } usual[] = {{"rtsp:", 554, false}, {"rtsps:", 322, true}, {"http:", 80, false}, {"https:", 443, true}};
    const char *host = url_find_login(url).host;
    struct endpoint endpoint = {.path = host + strcspn(host, "/?#")};
    char authority[sizeof endpoint.host + sizeof "x://[]:65535"];
    snprintf(authority, sizeof authority, "x://%.*s", (int)(endpoint.path - host), host);
    av_url_split(NULL, 0, NULL, 0, endpoint.host, sizeof endpoint.host, &endpoint.port, NULL, 0, authority);
    endpoint.port = FFMAX(endpoint.port, 0);
    for (size_t i = 0; i < FF_ARRAY_ELEMS(usual); i++)
        if (av_stristart(url, usual[i].scheme, NULL)) {
            endpoint.port = endpoint.port ? endpoint.port : usual[i].port;
            endpoint.secure = usual[i].secure;
        }
    return endpoint;
}

int endpoint_resolve(const struct endpoint *endpoint, int socket_type, struct addrinfo **found,
                     struct error *error) {
    if (endpoint->port < 1 || endpoint->port > UINT16_MAX)
        return FAIL(error, EINVAL, "its port must be a number from 1 to 65535");
    char port[16];
    snprintf(port, sizeof port, "%d", endpoint->port);
    const struct addrinfo wanted = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = socket_type};
    const bool means_all = !*endpoint->host && socket_type == SOCK_DGRAM;
    if (getaddrinfo(means_all ? NULL : endpoint->host, port, &wanted, found))
        return FAIL(error, EIO, "its host's name cannot be resolved");
    return 0;
}

int net_poll(const struct net_client *client, struct pollfd *waited, int count, double until) {
    while (!net_should_stop(client)) {
        const double left = until - clock_monotonic();
        const int ready = poll(waited, (nfds_t)count, (int)ceil(1000 * av_clipd(left, 0, poll_seconds)));
        if (ready > 0 || left <= poll_seconds)
            return FFMAX(ready, 0);
    }
    return -EINTR;
}

int address_port(const union socket_address *address) {
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

void address_set_port(union socket_address *address, int port) {
    *(address->any.sa_family == AF_INET ? &address->v4.sin_port : &address->v6.sin6_port) =
        htons((uint16_t)port);
}

bool address_has_same_host(const union socket_address *a, const union socket_address *b) {
    return a->any.sa_family == b->any.sa_family &&
           (a->any.sa_family == AF_INET ? a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr
                                        : IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr));
}

bool address_is_multicast(const union socket_address *address) {
    return address->any.sa_family == AF_INET ? IN_MULTICAST(ntohl(address->v4.sin_addr.s_addr))
                                             : IN6_IS_ADDR_MULTICAST(&address->v6.sin6_addr);
}
