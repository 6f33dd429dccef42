#include "formats/machine_code/flow_graph.h"

#include "base/id_map.h"

enum {
    MAX_PASSES = 32,
    CALLS_PER_ENDING = 8,
};

/* Compilers put no data between functions, so each instruction starts where the last one ends. */
static bool add_range(struct flow_graph *graph, const struct elf_image *image,
                      struct code_range range, uint32_t max_nodes)
{
    instruction_decoder *decode = graph->is_arm64 ? arm64_decode : x86_decode;
    struct span code = span_head(elf_image_from(image, range.start), range.end - range.start);
    for (struct cursor cursor = cursor_over(code); cursor_left(&cursor);) {
        size_t offset = cursor.at;
        struct flow_node node = {.instruction = decode(&cursor, range.start + (uint32_t)offset)};
        node.size = (uint8_t)(cursor.at - offset);
        node.is_last = !cursor_left(&cursor);
        if (graph->nodes.count == max_nodes || !VECTOR_PUSH(&graph->nodes, node))
            return false;
    }
    return true;
}

static uint32_t find_node(const struct flow_graph *graph, uint64_t address)
{
    size_t low = 0, high = graph->nodes.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        uint32_t found = graph->nodes.items[middle].instruction.address;
        if (found == address)
            return (uint32_t)middle;
        if (found < address)
            low = middle + 1;
        else
            high = middle;
    }
    return NO_NODE;
}

static void mark_entry(struct flow_graph *graph, uint32_t index)
{
    if (index != NO_NODE)
        graph->nodes.items[index].is_entry = true;
}

static void link_targets(struct flow_graph *graph)
{
    VECTOR_FOR_EACH (node, &graph->nodes) {
        const struct instruction *instruction = &node->instruction;
        node->target = instruction->target ? find_node(graph, instruction->target) : NO_NODE;
        /* Old assembly calls the next instruction, to learn its address. */
        if (instruction->flow == FLOW_CALL &&
            instruction->target != instruction->address + node->size)
            mark_entry(graph, node->target);
    }
}

/* Only exports: .symtab also lists the cold parts of functions, which start in mid-frame. */
static void mark_exports(struct flow_graph *graph, const struct elf_image *image)
{
    mark_entry(graph, find_node(graph, span_uint(image->bytes, offsetof(Elf64_Ehdr, e_entry), 8)));
    struct cursor symbols = cursor_over(elf_image_section(image, ".dynsym").bytes);
    while (cursor_left(&symbols) >= sizeof(Elf64_Sym)) {
        struct span symbol = cursor_take(&symbols, sizeof(Elf64_Sym));
        uint32_t index = find_node(graph, span_uint(symbol, offsetof(Elf64_Sym, st_value), 8));
        if (ELF64_ST_TYPE(span_uint(symbol, offsetof(Elf64_Sym, st_info), 1)) == STT_FUNC &&
            index != NO_NODE)
            graph->nodes.items[index].is_entry = graph->nodes.items[index].is_exported = true;
    }
}

/*
 * A function that is not in the graph, such as __stack_chk_fail by the PLT, is taken not to return
 * if the calls to it are often the last thing before another function.
 */
static bool find_final_calls(struct flow_graph *graph)
{
    struct id_map votes = {0};
    bool has_memory = true, is_before_entry = false;
    for (size_t i = graph->nodes.count; has_memory && i-- > 0;) {
        const struct flow_node *node = &graph->nodes.items[i];
        uint32_t callee = node->instruction.target;
        is_before_entry &= !node->is_last;
        if (flow_node_calls_out(node))
            has_memory =
                id_map_put(&votes, callee,
                           id_map_get(&votes, callee) + (is_before_entry ? 1ULL << 32 : 0) + 1);
        if (node->is_entry || node->instruction.flow != FLOW_PADDING)
            is_before_entry = node->is_entry;
    }
    VECTOR_FOR_EACH (node, &graph->nodes) {
        uint64_t both =
            flow_node_calls_out(node) ? id_map_get(&votes, node->instruction.target) : 0;
        uint64_t endings = both >> 32, calls = (uint32_t)both;
        node->is_final_call = endings && endings * CALLS_PER_ENDING >= calls;
    }
    id_map_free(&votes);
    return has_memory;
}

uint32_t flow_graph_next(const struct flow_graph *graph, uint32_t index)
{
    const struct flow_node *node = &graph->nodes.items[index];
    enum flow flow = node->instruction.flow;
    bool goes_on = flow == FLOW_ON || flow == FLOW_PADDING || flow == FLOW_BRANCH ||
                   (flow == FLOW_CALL &&
                    (node->target == NO_NODE ? !node->is_final_call
                                             : graph->nodes.items[node->target].may_return));
    return goes_on && !node->is_last ? index + 1 : NO_NODE;
}

static bool leads_to_return(const struct flow_graph *graph, uint32_t index)
{
    const struct flow_node *nodes = graph->nodes.items, *node = &nodes[index];
    enum flow flow = node->instruction.flow;
    uint32_t next = flow_graph_next(graph, index);
    return flow == FLOW_RETURN || flow == FLOW_INDIRECT_JUMP ||
           (next != NO_NODE && nodes[next].may_return) ||
           ((flow == FLOW_JUMP || flow == FLOW_BRANCH) &&
            (node->target == NO_NODE || nodes[node->target].may_return));
}

/* What follows a call to abort or exit is other code, with another frame. */
static void find_returns(struct flow_graph *graph)
{
    bool has_changed = true;
    for (int pass = 0; pass < MAX_PASSES && has_changed; pass++) {
        has_changed = false;
        for (uint32_t index = (uint32_t)graph->nodes.count; index-- > 0;) {
            struct flow_node *node = &graph->nodes.items[index];
            if (!node->may_return && leads_to_return(graph, index))
                node->may_return = has_changed = true;
        }
    }
}

bool flow_graph_build(struct flow_graph *graph, const struct elf_image *image,
                      const struct code_range *ranges, size_t range_count, uint32_t max_nodes)
{
    graph->is_arm64 = image->machine == EM_AARCH64;
    for (size_t i = 0; i < range_count; i++)
        if (!add_range(graph, image, ranges[i], max_nodes))
            return false;
    link_targets(graph);
    mark_exports(graph, image);
    if (!find_final_calls(graph))
        return false;
    find_returns(graph);
    return true;
}
