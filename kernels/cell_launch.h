/* The shape of the launches that give a thread to each pixel, cell or block. Read as both C and CUDA C++. */
#pragma once

enum {
    CELL_THREADS = 128,
    /* Rows of four features or halved pixels that a thread computes, sharing the rows of luma that they need.
     */
    FEATURE_ROWS = 8,
    HALVED_ROWS = 4,
    /* One thread block takes a level of up to so many cells through all its sweeps, which saves a launch for
       each. */
    RELAX_THREADS = 1024,
    RELAX_MOST_CELLS = 4 * RELAX_THREADS,
    RELAX_WEIGH = -1,
    /* Sixteen for each of 12 values of dx, so that three turns cover a range of 16. */
    TREE_THREADS = 192,
};
