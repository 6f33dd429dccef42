#include "formats/machine_code/derived_rows.h"

#include "base/allowance.h"
#include "formats/machine_code/frame_tracer.h"

enum {
    MIN_MEAN_INSTRUCTION_SIZE = 3, /* compilers' x86-64 code has about 4 */
    MIN_FRAMELESS_CALLS = 64,
};

struct gaps {
    VECTOR(struct code_range) ranges;
    uint64_t allowance; /* in bytes */
};

static bool add_gap(struct gaps *gaps, struct elf_section text, uint64_t start, uint64_t end)
{
    start = start > text.address ? start : text.address;
    end = end < text.address + text.size ? end : text.address + text.size;
    if (start >= end)
        return true;
    return spend(&gaps->allowance, end - start) &&
           VECTOR_PUSH(&gaps->ranges, (struct code_range){(uint32_t)start, (uint32_t)end});
}

static bool find_gaps(const struct elf_image *image, const struct unwind_table *table,
                      struct gaps *gaps)
{
    struct elf_section text = elf_image_section(image, ".text");
    if (text.address >= UINT32_MAX || text.size >= UINT32_MAX - text.address)
        return false;
    uint64_t start = 0;
    bool is_in_gap = true;
    VECTOR_FOR_EACH (row, &table->rows) {
        if (is_in_gap && !add_gap(gaps, text, start, row->address))
            return false;
        start = row->address;
        is_in_gap = row->kind == UNWIND_NO_ENTRY;
    }
    return !is_in_gap || add_gap(gaps, text, start, UINT32_MAX);
}

/* Where code is built without frame pointers, following one would skip callers or invent them. */
static struct unwind_row row_for_unknown_code(const struct flow_graph *graph,
                                              const struct traced_state *states)
{
    size_t framed = 0, frameless = 0;
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (states[i].trace && graph->nodes.items[i].instruction.flow == FLOW_CALL)
            ++*(frame_state_has_frame(states[i].state) ? &framed : &frameless);
    return frameless > framed && frameless >= MIN_FRAMELESS_CALLS
               ? (struct unwind_row){.kind = UNWIND_UNSUPPORTED, .base = REGISTER_SP}
               : (struct unwind_row){.kind = UNWIND_NO_ENTRY};
}

/* A caller is looked up one byte before its return address, so the row starts there if it can. */
static uint32_t signal_row_address(const struct flow_graph *graph, size_t index)
{
    const struct flow_node *node = &graph->nodes.items[index], *before = index ? node - 1 : NULL;
    bool is_spare = before && !before->is_last && before->instruction.flow != FLOW_CALL &&
                    (before->instruction.flow == FLOW_PADDING || before->size > 1);
    return node->instruction.address - is_spare;
}

static bool add_node(struct unwind_table *table, const struct flow_graph *graph, size_t index,
                     const struct traced_state *traced, struct unwind_row unknown)
{
    const struct flow_node *node = &graph->nodes.items[index];
    uint32_t address = node->instruction.address;
    bool is_added = true;
    if (node->instruction.flow == FLOW_SIGNAL_RETURN)
        is_added = unwind_table_add(table, signal_row_address(graph, index),
                                    (struct unwind_row){.kind = UNWIND_SIGNAL_FRAME});
    else if (traced->trace)
        is_added = unwind_table_add(table, address, frame_state_row(traced->state));
    else if (node->instruction.flow != FLOW_PADDING)
        is_added = unwind_table_add(table, address, unknown);
    return is_added &&
           (!node->is_last || unwind_table_add(table, address + node->size,
                                               (struct unwind_row){.kind = UNWIND_NO_ENTRY}));
}

static bool merge(const struct unwind_table *described, const struct flow_graph *graph,
                  const struct traced_state *states, struct unwind_table *merged)
{
    struct unwind_row unknown = row_for_unknown_code(graph, states);
    const struct unwind_row *rows = described->rows.items;
    size_t next = 0;
    for (size_t i = 0; i <= graph->nodes.count; i++) {
        uint32_t until =
            i < graph->nodes.count ? graph->nodes.items[i].instruction.address : UINT32_MAX;
        for (; next < described->rows.count && rows[next].address <= until; next++)
            if (!unwind_table_add(merged, rows[next].address, rows[next]))
                return false;
        if (i < graph->nodes.count && !add_node(merged, graph, i, &states[i], unknown))
            return false;
    }
    return true;
}

bool unwind_table_derive(const struct elf_image *image, uint32_t max_size,
                         struct unwind_table *table)
{
    struct gaps gaps = {.allowance = max_size};
    struct flow_graph graph = {0};
    struct traced_state *states = NULL;
    struct unwind_table merged = {0};
    bool is_derived = (image->machine == EM_X86_64 || image->machine == EM_AARCH64) &&
                      find_gaps(image, table, &gaps) &&
                      flow_graph_build(&graph, image, gaps.ranges.items, gaps.ranges.count,
                                       max_size / MIN_MEAN_INSTRUCTION_SIZE) &&
                      (states = frames_trace(&graph)) && merge(table, &graph, states, &merged);
    if (is_derived) {
        VECTOR_FREE(&table->rows);
        *table = merged;
    } else {
        VECTOR_FREE(&merged.rows);
    }
    free(states);
    VECTOR_FREE(&graph.nodes);
    VECTOR_FREE(&gaps.ranges);
    return is_derived;
}
