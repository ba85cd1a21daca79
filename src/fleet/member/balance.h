/* How many cameras each daemon should have. All daemons work this out from the same records and get the same
 * answer, so none has to lead. Any thread. */
#pragma once

struct share {
    int capacity, held;
    int due;
};

/* Sets `due`, in proportion to the capacities, with as few cameras moved as that allows. The order settles
 * ties. The answer stays the same while daemons work towards it. */
void balance_shares(struct share *shares, int count, int free_cameras);
