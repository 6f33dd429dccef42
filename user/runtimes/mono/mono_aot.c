#include "runtimes/mono/mono_aot.h"

#include "formats/assembly/spelling.h"

enum {
    MAX_METHODS = 1 << 20,
};

bool mono_aot_is_image(const struct elf_image *file)
{
    return elf_image_export(file, "mono_aot_file_info");
}

static struct span string_at_symbol(const struct elf_image *file, const char *name)
{
    uint64_t address = elf_image_symbol(file, name);
    struct cursor cursor = cursor_over(address ? elf_image_from(file, address) : span_from(""));
    return cursor_string(&cursor);
}

/* A GUID's text has its first three groups with the most significant byte first. */
static void read_guid(struct span text, char guid[GUID_SIZE])
{
    static const uint8_t places[GUID_SIZE] = {6,  4,  2,  0,  11, 9,  16, 14,
                                              19, 21, 24, 26, 28, 30, 32, 34};
    for (size_t i = 0; i < GUID_SIZE; i++) {
        struct cursor digits = cursor_over(span_slice(text, places[i], 2));
        guid[i] = (char)cursor_hex(&digits);
    }
}

/* The table of methods is a row of call instructions, one for each. */
static bool read_rows(const struct elf_image *file, struct id_map *rows)
{
    uint64_t place = elf_image_symbol(file, "method_addresses");
    uint64_t end = elf_image_symbol(file, "method_addresses_end");
    struct cursor calls = cursor_over(span_head(elf_image_from(file, place), end - place));
    for (uint32_t row = 1; place && row <= MAX_METHODS && cursor_left(&calls); row++) {
        uint64_t target = place + calls.at;
        if (file->machine == EM_AARCH64)
            target += (uint64_t)(int64_t)((int32_t)(cursor_u32(&calls) << 6) / 16);
        else
            target += 5 + (uint64_t)(int64_t)(int32_t)(cursor_uint(&calls, 5) >> 8);
        if (!calls.failed && !id_map_get(rows, target) && !id_map_put(rows, target, row))
            return false;
    }
    return true;
}

bool mono_aot_read(const struct elf_image *file, struct mono_aot *aot)
{
    *aot = (struct mono_aot){.assembly_name = string_at_symbol(file, "assembly_name")};
    read_guid(string_at_symbol(file, "assembly_guid"), aot->mvid);
    bool has_memory = elf_image_add_functions(file, &aot->symbols) && read_rows(file, &aot->rows);
    symbol_table_sort(&aot->symbols);
    return has_memory;
}

void mono_aot_free(struct mono_aot *aot)
{
    symbol_table_free(&aot->symbols);
    id_map_free(&aot->rows);
}

uint32_t mono_aot_token(const struct mono_aot *aot, const struct metadata *assembly,
                        uint64_t address)
{
    if (!symbol_table_find(&aot->symbols, address))
        return 0;
    uint64_t start =
        aot->symbols.symbols.items[VECTOR_RANK(&aot->symbols.symbols, address) - 1].start;
    uint64_t row = id_map_get(&aot->rows, start);
    /* Wrappers and instantiations follow the assembly's own methods. */
    return row && row <= assembly->tables[TABLE_METHOD_DEF].count ? TOKEN(TABLE_METHOD_DEF, row)
                                                                  : 0;
}

static void add_shared_arguments(struct type_list *list, uint64_t count)
{
    for (; count > 0 && list->count < MAX_TYPE_LIST; count--) {
        buffer_add_text(&list->text, "System.__Canon");
        type_list_end_item(list);
    }
}

bool mono_aot_spell(const struct metadata *assembly, uint32_t token, struct buffer *out)
{
    struct speller speller = {0};
    struct method_spelling method = {0};
    spell_member(&speller, assembly, token, &method);
    for (struct cursor owner = cursor_over(buffer_span(&method.owner)); cursor_left(&owner);) {
        cursor_until(&owner, '`');
        add_shared_arguments(&method.class_arguments, cursor_decimal(&owner));
    }
    spell_arguments(&method.class_arguments, &method.owner);
    struct cursor signature = cursor_over(method.signature);
    if (cursor_u8(&signature) & 0x10) /* generic */
        add_shared_arguments(&method.method_arguments, cursor_compressed(&signature));
    bool is_spelled = spell_method(&speller, &method, out);
    method_spelling_free(&method);
    return is_spelled;
}
