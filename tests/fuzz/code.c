/* The target for the instruction decoders, and for the unwind rows that are derived with them. */
#include "formats/machine_code/derived_rows.h"
#include "formats/machine_code/instruction.h"
#include "formats/machine_code/lead_in.h"
#include "formats/machine_code/probe_place.h"
#include "tests/fuzz/fuzz.h"

/* Code for one machine is a good source of odd instructions for the other. */
static void decode_all(instruction_decoder *decode, struct span code)
{
    for (struct cursor cursor = cursor_over(code); cursor_left(&cursor);) {
        size_t left = cursor_left(&cursor);
        decode(&cursor, (uint32_t)cursor.at);
        assert(cursor_left(&cursor) < left);
    }
}

static bool refuse(uint32_t offset, void *code)
{
    assert(offset < ((struct span *)code)->size);
    return false;
}

/* The unwinder bisects the rows, and a derived one must lead up the stack. */
static void check_rows(const struct unwind_table *table)
{
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct unwind_row *row = &table->rows.items[i];
        assert(i == 0 || row[-1].address < row->address);
        assert(!row->is_derived || (row->kind == UNWIND_REGISTER && row->offset >= 0 &&
                                    (row->base == REGISTER_SP || row->base == REGISTER_BP)));
    }
}

TARGET(derived_rows, BY_SECTION)
{
    struct elf_image file;
    struct unwind_table table = {0};
    if (elf_image_open(bytes, &file) && unwind_table_build(&file, &table)) {
        struct span text = span_head(elf_image_section(&file, ".text").bytes, 4096);
        decode_all(file.machine == EM_AARCH64 ? x86_decode : arm64_decode, text);
        assert(probe_place_find(text) <= text.size);
        struct lead_in_graph graph = {0};
        lead_in_graph_build(&graph, text, file.machine == EM_AARCH64);
        for (uint32_t part = 1; part < 3; part++)
            lead_in_find(&graph, (struct lead_in_search){1, refuse, &text},
                         (uint32_t)text.size * part / 3);
        lead_in_graph_free(&graph);
        unwind_table_derive(&file, MAX_DERIVED_CODE, &table);
        check_rows(&table);
    }
    VECTOR_FREE(&table.rows);
    elf_image_close(&file);
}
