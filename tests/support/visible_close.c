/* Linked into the daemon under ThreadSanitizer. libuv closes descriptors by syscall(), which the sanitizer
 * does not see, so it would take the next file of that number for a client that has gone, and report a race.
 */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) long syscall(long sysno, ...) {
    long given[6];
    va_list arguments;
    va_start(arguments, sysno);
    for (int i = 0; i < 6; i++)
        given[i] = va_arg(arguments, long);
    va_end(arguments);
    if (sysno == SYS_close)
        return close((int)given[0]);
    long (*real)(long, ...) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "syscall");
    return real(sysno, given[0], given[1], given[2], given[3], given[4], given[5]);
}
