#include "gpu/graph.h"

int gpu_graph_append(struct gpu_graph *graph, const struct cuda_kernel_call *call) {
    int result = graph->draft ? 0 : cuda.graph_create(&graph->draft, 0);
    cuda_graph_node before = graph->last;
    return result ? result : cuda.graph_add_kernel(&graph->last, graph->draft, &before, before != NULL, call);
}

int gpu_graph_seal(struct gpu_graph *graph) {
    int result = cuda.graph_instantiate(&graph->executable, graph->draft, 0);
    cuda.graph_destroy(graph->draft);
    graph->draft = NULL;
    return result;
}

void gpu_graph_free(struct gpu_graph *graph) {
    if (graph->draft)
        cuda.graph_destroy(graph->draft);
    if (graph->executable)
        cuda.executable_destroy(graph->executable);
    *graph = (struct gpu_graph){0};
}
