/* A chain of kernel launches that is recorded once, and then queued with one call. Each function returns the
 * driver's result. One bound thread at a time.
 *
 * The chain is built node by node: capturing a stream would fail if a decoder synchronised meanwhile. */
#pragma once

#include "gpu/driver.h"

/* Starts zeroed. */
struct gpu_graph {
    cuda_graph draft;
    cuda_graph_node last;
    cuda_executable executable; /* set by gpu_graph_seal() */
};

/* The arguments' values are copied. */
int gpu_graph_append(struct gpu_graph *graph, const struct cuda_kernel_call *call);
int gpu_graph_seal(struct gpu_graph *graph);
void gpu_graph_free(struct gpu_graph *graph);
