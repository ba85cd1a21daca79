#include "video/input/net/tls.h"

#include <arpa/inet.h>
#include <gnutls/gnutls.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct tls {
    gnutls_session_t session;
    gnutls_certificate_credentials_t trust;
};

static int prepare(struct tls *self, int fd, const char *host) {
    int code = gnutls_certificate_allocate_credentials(&self->trust);
    if (code >= 0)
        code = gnutls_init(&self->session, GNUTLS_CLIENT | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL);
    if (code >= 0)
        code = gnutls_set_default_priority(self->session);
    if (code >= 0)
        code = gnutls_credentials_set(self->session, GNUTLS_CRD_CERTIFICATE, self->trust);
    if (code < 0)
        return code;
    gnutls_transport_set_int(self->session, fd);
    gnutls_handshake_set_timeout(self->session, 0);
    const bool is_address = strchr(host, ':') || inet_pton(AF_INET, host, &(struct in_addr){0}) == 1;
    return is_address ? 0 : gnutls_server_name_set(self->session, GNUTLS_NAME_DNS, host, strlen(host));
}

static int shake_hands(struct tls *self, int fd, const struct net_client *client, struct error *error) {
    int code = 0;
    while ((code = gnutls_handshake(self->session)) < 0 && !gnutls_error_is_fatal(code)) {
        struct pollfd waited = {.fd = fd,
                                .events = gnutls_record_get_direction(self->session) ? POLLOUT : POLLIN};
        if (net_poll(client, &waited, 1, code == GNUTLS_E_AGAIN ? INFINITY : 0) < 0)
            return -EINTR;
    }
    return code < 0 ? FAIL(error, EPROTO, "it does not speak TLS on this port, or refuses ours (%s)",
                           gnutls_strerror(code))
                    : 0;
}

/* Returns GnuTLS's flags for what is wrong with the certificate, or an error. */
static int verify(struct tls *self, const char *ca_file, const char *host, struct error *error) {
    if (!*ca_file)
        gnutls_certificate_set_x509_system_trust(self->trust);
    else if (gnutls_certificate_set_x509_trust_file(self->trust, ca_file, GNUTLS_X509_FMT_PEM) <= 0 &&
             gnutls_certificate_set_x509_trust_file(self->trust, ca_file, GNUTLS_X509_FMT_DER) <= 0)
        return FAIL(error, EIO, "no certificate can be read from its ca_file");
    unsigned problems = 0;
    const int code = gnutls_certificate_verify_peers3(self->session, host, &problems);
    gnutls_certificate_free_cas(self->trust); /* the system's take megabytes */
    return code < 0 ? GNUTLS_CERT_INVALID : (int)problems;
}

static const char *name_problem(int problems) {
    if (problems & (GNUTLS_CERT_SIGNER_NOT_FOUND | GNUTLS_CERT_SIGNER_NOT_CA | GNUTLS_CERT_SIGNATURE_FAILURE))
        return "is not trusted";
    if (problems & (GNUTLS_CERT_EXPIRED | GNUTLS_CERT_NOT_ACTIVATED))
        return "has expired, or is not valid yet";
    return problems & GNUTLS_CERT_UNEXPECTED_OWNER ? "is for another host" : "is not trusted";
}

static int check_certificate(struct tls *self, const struct net_client *client, const char *host,
                             struct error *error) {
    const struct input_options *input = client->input;
    const gnutls_datum_t *certificate = gnutls_certificate_get_peers(self->session, &(unsigned){0});
    uint8_t hash[FINGERPRINT_DIGITS / 2];
    char fingerprint[FINGERPRINT_DIGITS + 1];
    if (!certificate ||
        gnutls_fingerprint(GNUTLS_DIG_SHA256, certificate, hash, &(size_t){sizeof hash}) < 0 ||
        gnutls_hex_encode(&(gnutls_datum_t){hash, sizeof hash}, fingerprint, &(size_t){sizeof fingerprint}) <
            0)
        return FAIL(error, EKEYREJECTED, "it shows no certificate");
    const bool pinned = *input->tls_fingerprint;
    if (pinned && strcmp(fingerprint, input->tls_fingerprint) != 0)
        return FAIL(error, EKEYREJECTED,
                    "its certificate is not the one that is pinned; if you have changed it, set "
                    "tls_fingerprint = %s",
                    fingerprint);
    const int problems = pinned || !input->tls_verify ? 0 : verify(self, input->ca_file, host, error);
    if (problems < 0)
        return problems;
    if (problems)
        return FAIL(error, EKEYREJECTED,
                    "its certificate %s; see ca_file, or to trust this one alone, set tls_fingerprint = %s",
                    name_problem(problems), fingerprint);
    history_pass(client->history, STEP_CERTIFICATE,
                 pinned              ? "it is the one that is pinned"
                 : input->tls_verify ? "it is trusted"
                                     : "it was not checked");
    return 0;
}

int tls_open(int fd, const struct net_client *client, const char *host, struct tls **tls,
             struct error *error) {
    struct tls *self = *tls = calloc(1, sizeof *self);
    const int code = self ? prepare(self, fd, host) : GNUTLS_E_MEMORY_ERROR;
    if (code < 0)
        return FAIL(error, EIO, "cannot start TLS: %s", gnutls_strerror(code));
    const int status = shake_hands(self, fd, client, error);
    return status < 0 ? status : check_certificate(self, client, host, error);
}

static int outcome(ssize_t count) {
    return count > 0 ? (int)count : count < 0 && !gnutls_error_is_fatal((int)count) ? -EAGAIN : -EPIPE;
}

int tls_read(struct tls *tls, uint8_t *buffer, size_t size) {
    return outcome(gnutls_record_recv(tls->session, buffer, size));
}

int tls_write(struct tls *tls, const uint8_t *data, size_t size) {
    return outcome(gnutls_record_send(tls->session, data, size));
}

void tls_close(struct tls *tls) {
    if (!tls)
        return;
    if (tls->session)
        gnutls_deinit(tls->session);
    if (tls->trust)
        gnutls_certificate_free_credentials(tls->trust);
    free(tls);
}
