/* `mvecd --private`: a daemon that belongs to the program that started it. The main thread. */
#pragma once

#include "base/error.h"

/* Cuts the ties to that program's terminal and service manager. Unless `*socket` names one, it makes a
 * directory that only this user can enter, and names a socket in that. */
int private_prepare(const char **socket, struct error *error);

/* Prints the socket's path, and has the daemon stop once its standard input ends. */
void private_announce(const char *socket);

/* Removes that directory, once the socket is gone. */
void private_clean_up(void);
