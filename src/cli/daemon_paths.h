/* The daemon has a working directory of its own, so the paths that it is given must be absolute. Each call
 * returns a copy to free, or NULL. */
#pragma once

char *url_for_daemon(const char *url);

/* The word is KEY=VALUE. */
char *option_for_daemon(const char *word);
