/* The instructions of some ranges of a file's code, and where each leads. */
#pragma once

#include "formats/elf/elf_image.h"
#include "formats/machine_code/instruction.h"

#define NO_NODE UINT32_MAX

struct flow_node {
    struct instruction instruction;
    uint32_t target; /* a node; NO_NODE if there is no target, or it is not in the graph */
    uint8_t size;
    bool is_last;  /* of its range */
    bool is_entry; /* surely a function's first instruction */
    bool is_exported;
    bool is_final_call; /* out of the graph, to a function that seems never to return */
    bool may_return;    /* some way from here leaves the function */
};

/* Whether it is a direct call to code that is not in the graph. */
static inline bool flow_node_calls_out(const struct flow_node *node)
{
    return node->instruction.flow == FLOW_CALL && node->instruction.target &&
           node->target == NO_NODE;
}

struct code_range {
    uint32_t start, end;
};

/* In order of address. A zeroed one is empty. */
struct flow_graph {
    VECTOR(struct flow_node) nodes;
    bool is_arm64;
};

/*
 * The ranges are sorted and apart. False when out of memory, or beyond max_nodes. The caller
 * frees graph->nodes either way.
 */
bool flow_graph_build(struct flow_graph *graph, const struct elf_image *image,
                      const struct code_range *ranges, size_t range_count, uint32_t max_nodes);
/* The node that may run after this one without a jump; or NO_NODE. */
uint32_t flow_graph_next(const struct flow_graph *graph, uint32_t index);
