// The full search, for each size of block.
#include "full_search.cuh"

FULL_SEARCH_KERNEL(4)
FULL_SEARCH_KERNEL(8)
FULL_SEARCH_KERNEL(16)
FULL_SEARCH_KERNEL(32)
