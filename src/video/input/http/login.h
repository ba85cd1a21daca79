/* The logins that FFmpeg's HTTP client lacks: Digest with SHA-256, and a choice among several challenges. It
 * does not show a server's challenges, so we ask for them, and give it the header that answers. One thread.
 */
#pragma once

#include "video/input/access.h"

/* Call when `url` has been refused with 401, after `refusals` other times. Returns whether to try again. */
bool http_login_renew(struct auth *auth, const struct net_client *client, const char *url, int refusals);

/* Sets the headers for a request of `url`. Only the input's own server gets the login. */
void http_login_sign(struct auth *auth, const struct access *access, const char *url, AVDictionary **options);
