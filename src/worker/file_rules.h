/* Which files a worker may open, as a ruleset of Landlock. Landlock can only allow, and what it allows is a
 * file or all that is below a directory. A directory that holds a secret is therefore allowed entry by entry,
 * as it is at the time. Any thread. */
#pragma once

#include "base/error.h"
#include "worker/file_needs.h"

/* What a ruleset allows. Starts zeroed. */
struct file_rules {
    struct file_id *allowed; /* sorted */
    size_t count, capacity;
};

bool file_rules_are_supported(void);

/* Returns the ruleset's descriptor. Free the rules after a failure too. */
int file_rules_create(struct file_rules *rules, const struct file_needs *needs, bool uses_gpu,
                      struct error *error);

bool file_rules_cover(const struct file_rules *rules, const struct file_needs *needs);

void file_rules_free(struct file_rules *rules);

/* Binds the calling thread, and those that it starts. Returns -1 with errno set if it fails. */
int file_rules_enforce(int ruleset);
