/* The shape of the launches that give a thread to each pixel, cell or block. Read as both C and CUDA C++. */
#pragma once

enum {
    CELL_THREADS = 128,
    /* Rows of features that a thread computes, sharing the rows of luma that they need. */
    FEATURE_ROWS = 8,
};
