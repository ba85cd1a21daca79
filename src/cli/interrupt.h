/* Lets a command finish in order after SIGINT or SIGTERM. A second one of a kind ends it at once. The main
 * thread. */
#pragma once

#include <semaphore.h>
#include <stdbool.h>

/* `wake` is posted, unless it is NULL, and must last until interrupt_forget(). */
void interrupt_heed(sem_t *wake);
void interrupt_forget(void);

/* Any thread. */
bool interrupt_has_come(void);
