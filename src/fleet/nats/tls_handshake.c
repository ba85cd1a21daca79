#include "fleet/nats/tls_handshake.h"

#include "base/clock.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>

/* OpenSSL's, which libnats brings with it. Its headers need not be installed. */
struct ssl_st;
int SSL_do_handshake(struct ssl_st *ssl);
enum { SSL_ERROR_WANT_READ = 2, SSL_ERROR_WANT_WRITE = 3 };

struct openssl {
    int (*do_handshake)(struct ssl_st *ssl);
    int (*get_fd)(const struct ssl_st *ssl);
    int (*get_error)(const struct ssl_st *ssl, int result);
    void (*clear_error)(void);
};

static _Thread_local bool timed_out;

/* ISO C has no cast from dlsym()'s result to a function. */
static bool find(void *function, const char *name) {
    void *address = dlsym(RTLD_NEXT, name);
    memcpy(function, &address, sizeof address);
    return address;
}

static bool is_ready_by(int fd, short events, double deadline) {
    for (double left = 0; (left = deadline - clock_monotonic()) > 0;) {
        const int count = poll(&(struct pollfd){.fd = fd, .events = events}, 1, (int)(left * 1000) + 1);
        if (count > 0 || (count < 0 && errno != EINTR))
            return count > 0;
    }
    return false;
}

/* The limit is on the whole, so a server cannot stretch it by sending a byte now and then. */
static int shake_in_time(const struct openssl *openssl, struct ssl_st *ssl, int fd) {
    for (const double deadline = clock_monotonic() + TLS_HANDSHAKE_MS / 1e3;;) {
        openssl->clear_error(); /* or an earlier one would hide what it waits for */
        const int result = openssl->do_handshake(ssl);
        const int need = openssl->get_error(ssl, result);
        if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE)
            return result;
        timed_out = !is_ready_by(fd, need == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline);
        if (timed_out)
            return result;
    }
}

/* A caller with no socket, or with one that does not block, keeps its own time. */
int SSL_do_handshake(struct ssl_st *ssl) {
    struct openssl openssl;
    if (!find(&openssl.do_handshake, "SSL_do_handshake") || !find(&openssl.get_fd, "SSL_get_fd") ||
        !find(&openssl.get_error, "SSL_get_error") || !find(&openssl.clear_error, "ERR_clear_error"))
        return -1;
    timed_out = false;
    const int fd = openssl.get_fd(ssl);
    const int flags = fd < 0 ? -1 : fcntl(fd, F_GETFL);
    if (flags < 0 || flags & O_NONBLOCK || fcntl(fd, F_SETFL, flags | O_NONBLOCK) < 0)
        return openssl.do_handshake(ssl);
    const int result = shake_in_time(&openssl, ssl, fd);
    fcntl(fd, F_SETFL, flags);
    return result;
}

bool tls_handshake_timed_out(void) {
    return timed_out;
}
