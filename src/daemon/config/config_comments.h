/* Where a comment in the config cannot be told from more of the value. */
#pragma once

#include <stdbool.h>

/* `comment` starts with its ';' or '#'. */
bool config_comment_is_doubtful(const char *key, const char *value, const char *comment);
