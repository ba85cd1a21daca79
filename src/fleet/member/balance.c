#include "fleet/member/balance.h"

#include "base/integer.h"

#include <stdbool.h>

/* Whether `a` with so many more cameras would be less full than `b` with so many more. */
static bool is_emptier(const struct share *a, int more_for_a, const struct share *b, int more_for_b) {
    return (long)(a->due + more_for_a) * b->capacity < (long)(b->due + more_for_b) * a->capacity;
}

static struct share *find_taker(struct share *shares, int count) {
    struct share *taker = NULL;
    for (struct share *each = shares; each < shares + count; each++)
        if (each->due < each->capacity && (!taker || is_emptier(each, 1, taker, 1)))
            taker = each;
    return taker;
}

static struct share *find_giver(struct share *shares, int count) {
    struct share *giver = NULL;
    for (struct share *each = shares; each < shares + count; each++)
        if (each->due && (!giver || is_emptier(giver, 0, each, 0)))
            giver = each;
    return giver;
}

void balance_shares(struct share *shares, int count, int free_cameras) {
    for (struct share *each = shares; each < shares + count; each++) {
        each->due = min_int(each->held, each->capacity);
        free_cameras += each->held - each->due;
    }
    for (struct share *taker = NULL; (taker = find_taker(shares, count)); taker->due++) {
        struct share *giver = free_cameras ? NULL : find_giver(shares, count);
        if (free_cameras)
            free_cameras--;
        else if (giver && is_emptier(taker, 1, giver, 0))
            giver->due--;
        else
            return;
    }
}
