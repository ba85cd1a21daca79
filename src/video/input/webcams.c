#include "video/input/webcams.h"

#include <dlfcn.h>
#include <libavformat/version.h>
#include <libavutil/macros.h>
#include <pthread.h>
#include <string.h>

/* FFmpeg gives it the same major version as libavformat. */
#define LIBRARY "libavdevice.so." AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR)

static struct error failure;

static void load(void) {
    void *library = dlopen(LIBRARY, RTLD_NOW);
    void *address = library ? dlsym(library, "avdevice_register_all") : NULL;
    void (*register_all)(void) = NULL;
    memcpy(&register_all, &address, sizeof address);
    if (register_all)
        register_all();
    else
        error_format(&failure, "a webcam needs FFmpeg's libavdevice, which cannot be loaded: %s", dlerror());
}

int webcams_load(struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return *failure.text ? FAIL(error, EINVAL, "%s", failure.text) : 0;
}
