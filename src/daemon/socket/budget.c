#include "daemon/socket/budget.h"

#include "base/cgroup.h"
#include "daemon/bounds.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { MIB = 1024 * 1024 };

/* The other half is for the streams and their workers. */
void budget_init(struct budget *budget, void (*on_overrun)(struct budget *)) {
    const double machine = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    const double limit = fmin(cgroup_memory(), machine) / 2;
    *budget = (struct budget){.limit = (int64_t)limit,
                              .user_limit = (int64_t)fmin(limit / 2, (double)MAX_USER_MIB * MIB),
                              .on_overrun = on_overrun};
}

struct account *budget_open_account(struct budget *budget, uid_t user, bool may_manage) {
    struct account *account = NULL;
    LIST_FOREACH(account, &budget->accounts, link)
        if (account->user == user && account->may_manage == may_manage)
            return account;
    if (!(account = malloc(sizeof *account)))
        return NULL;
    *account =
        (struct account){budget, user, may_manage, .limit = may_manage ? budget->limit : budget->user_limit};
    LIST_INSERT_HEAD(&budget->accounts, account, link);
    return account;
}

void budget_sweep(struct budget *budget) {
    for (struct account *account = LIST_FIRST(&budget->accounts), *next = NULL; account; account = next) {
        next = LIST_NEXT(account, link);
        if (account->bytes || account->connections)
            continue;
        LIST_REMOVE(account, link);
        free(account);
    }
}

static int check_room(int64_t used, int64_t limit, int64_t bytes, const char *what, const char *whose,
                      struct error *error) {
    const int64_t most = limit / 4 * 3;
    if (used + bytes <= most)
        return 0;
    return FAIL(error, ENOSPC, "%s needs %.1f MiB, and %s has %.1f left of %.0f", what, (double)bytes / MIB,
                whose, fmax(0, (double)(most - used) / MIB), (double)most / MIB);
}

int account_check(const struct account *account, int64_t bytes, const char *what, struct error *error) {
    const struct budget *budget = account->budget;
    const int status = account->may_manage ? 0
                                           : check_room(account->bytes, account->limit, bytes, what,
                                                        "this user's memory budget", error);
    return status < 0 ? status
                      : check_room(budget->bytes, budget->limit, bytes, what,
                                   "the daemon's memory budget for clients", error);
}

void account_charge(struct account *account, int64_t bytes) {
    struct budget *budget = account->budget;
    account->bytes += bytes;
    budget->bytes += bytes;
    if (bytes > 0 && account_is_overrun(account))
        budget->on_overrun(budget);
}
