/* Answers a server's challenges for a login, in RTSP or HTTP: Digest as in RFC 7616, or Basic. One thread. */
#pragma once

#include "base/error.h"
#include "video/input/net/message.h"

#include <libavutil/bprint.h>

struct digest_algorithm;

/* Starts zeroed, which is with no login. */
struct auth {
    char *user, *password;    /* unescaped */
    unsigned failed_attempts; /* earlier connections on which this login was refused */

    bool active;                              /* there is a challenge to answer */
    const struct digest_algorithm *algorithm; /* NULL for Basic */
    AVDictionary *parameters;
    unsigned offered, rank; /* how many challenges could be answered, and which is, from the strongest */
    unsigned uses;          /* of this nonce */
};

/* Takes the login from the URL, or else `user` and `password`. */
int auth_set_login(struct auth *auth, const char *url, const char *user, const char *password,
                   struct error *error);

/* Call for a reply of 401, after `refusals` others to the same request. Returns 0 if the request is worth
 * sending again, and otherwise fails with -EACCES. */
int auth_take_challenge(struct auth *auth, const struct net_message *reply, int refusals,
                        struct error *error);

/* Appends the Authorization header and its line end, if there is a challenge. */
void auth_sign(struct auth *auth, const char *method, const char *uri, AVBPrint *out);

/* Whether the server offers Basic, or Digest with MD5, and no other Digest. */
bool auth_is_plain(const struct auth *auth);

/* Such as "Digest with SHA-256". Never freed. */
const char *auth_name(const struct auth *auth);

void auth_free(struct auth *auth);
