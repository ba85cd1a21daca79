/* The memory that clients make the daemon hold, counted for each user and for all. What a client asks for is
 * refused beyond three quarters of a limit. The rest is for what waits to be sent, which cannot be refused.
 * The loop's thread. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>
#include <sys/types.h>

struct account {
    struct budget *budget;
    uid_t user;
    bool may_manage; /* and may then use all that the daemon has for clients */
    int64_t bytes, limit;
    int connections, contexts;
    int64_t scratch_bytes; /* of those, what the searches of its largest context need */
    LIST_ENTRY(account) link;
};

struct budget {
    int64_t bytes, limit, user_limit;
    LIST_HEAD(, account) accounts;
    void (*on_overrun)(struct budget *budget); /* it must not release anything itself */
};

/* The limits follow the memory of the daemon's cgroup, or of the machine. */
void budget_init(struct budget *budget, void (*on_overrun)(struct budget *));

/* Returns NULL if memory is short. */
struct account *budget_open_account(struct budget *budget, uid_t user, bool may_manage);

/* Frees the accounts that are not in use. */
void budget_sweep(struct budget *budget);

/* Fails with -ENOSPC unless there is room for `what` to have that many more bytes. */
int account_check(const struct account *account, int64_t bytes, const char *what, struct error *error);

/* Whether it, or the whole budget, is beyond its limit. */
static inline bool account_is_overrun(const struct account *account) {
    return account->bytes > account->limit || account->budget->bytes > account->budget->limit;
}

/* A negative number gives them back. */
void account_charge(struct account *account, int64_t bytes);

/* One connection's part of an account. */
struct holding {
    struct account *account;
    int64_t bytes;
};

static inline void holding_charge(struct holding *holding, int64_t bytes) {
    holding->bytes += bytes;
    account_charge(holding->account, bytes);
}
