#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static sem_t *_Atomic to_wake;
static atomic_bool interrupted;

static void on_signal(int number) {
    (void)number;
    interrupted = true;
    if (to_wake)
        sem_post(to_wake);
}

static void handle_with(void (*handler)(int)) {
    const struct sigaction once = {.sa_handler = handler, .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
}

void interrupt_heed(sem_t *wake) {
    to_wake = wake;
    handle_with(on_signal);
}

void interrupt_forget(void) {
    handle_with(SIG_DFL);
}

bool interrupt_has_come(void) {
    return interrupted;
}
