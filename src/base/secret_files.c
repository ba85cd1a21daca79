#include "base/secret_files.h"

#include "base/name_map.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct name_map secrecies; /* by path: of each secret, and of the directories above it */

/* Returns false at the root. */
static bool go_up(char *path) {
    char *slash = strrchr(path, '/');
    if (!slash || !path[1])
        return false;
    slash[slash == path] = '\0';
    return true;
}

void secret_files_add(const char *path) {
    char real[PATH_MAX];
    if (!path || !realpath(path, real))
        return;
    pthread_mutex_lock(&lock);
    enum secrecy secrecy = IS_SECRET;
    do {
        enum secrecy *known = name_map_ensure(&secrecies, real, sizeof *known);
        if (known && *known < secrecy)
            *known = secrecy;
        secrecy = HOLDS_SECRETS;
    } while (go_up(real));
    pthread_mutex_unlock(&lock);
}

enum secrecy secret_files_judge(const char *path) {
    char above[PATH_MAX];
    snprintf(above, sizeof above, "%s", path);
    pthread_mutex_lock(&lock);
    const enum secrecy *known = name_map_find(&secrecies, path);
    enum secrecy secrecy = known ? *known : NOT_SECRET;
    while (secrecy == NOT_SECRET && go_up(above))
        if ((known = name_map_find(&secrecies, above)) && *known == IS_SECRET)
            secrecy = IN_SECRET_DIRECTORY;
    pthread_mutex_unlock(&lock);
    return secrecy;
}
