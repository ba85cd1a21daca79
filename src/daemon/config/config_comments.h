/* Tells a comment after a value from text that may be more of the value. The main thread. */
#pragma once

#include <stdbool.h>

/* `comment` begins with its mark. `whole_exists` says that the two together name a file. */
bool config_comment_is_doubtful(const char *key, const char *value, const char *comment, bool whole_exists);
