/* Preloaded, it holds up libnats's reading thread between finding a message's subscription and using it. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

enum { DELAY_US = 20000 };

static _Thread_local bool has_looked_up, is_reading;

int natsParser_Parse(void *connection, char *bytes, int size) {
    is_reading = true;
    return ((int (*)(void *, char *, int))dlsym(RTLD_NEXT, __func__))(connection, bytes, size);
}

void *natsHash_Get(void *table, int64_t key) {
    has_looked_up = is_reading;
    return ((void *(*)(void *, int64_t))dlsym(RTLD_NEXT, __func__))(table, key);
}

void natsMutex_Unlock(void *mutex) {
    ((void (*)(void *))dlsym(RTLD_NEXT, __func__))(mutex);
    if (has_looked_up)
        usleep(DELAY_US);
    has_looked_up = false;
}
