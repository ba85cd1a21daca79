/* The files and directories that this process has read secrets from, so that they can be hidden from those
 * that it starts. Any thread. */
#pragma once

#include <stdbool.h>

/* A path that does not exist is left out. */
void secret_files_add(const char *path);

enum secrecy { NOT_SECRET, IN_SECRET_DIRECTORY, HOLDS_SECRETS, IS_SECRET };

/* `path` is absolute, and has no symbolic links. */
enum secrecy secret_files_judge(const char *path);
