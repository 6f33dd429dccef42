/* Targets for .NET's files. */
#include "formats/assembly/array_site.h"
#include "formats/assembly/awaits.h"
#include "formats/assembly/bundle.h"
#include "formats/assembly/il_code.h"
#include "formats/assembly/il_map.h"
#include "formats/assembly/members.h"
#include "formats/assembly/pdb.h"
#include "formats/assembly/r2rmap.h"
#include "formats/assembly/r2rmap_writer.h"
#include "runtimes/mono/mono_aot.h"
#include "tests/fuzz/fuzz.h"

static void read_il(const struct pe *pe)
{
    struct metadata metadata;
    uint32_t count =
        metadata_open(pe_metadata(pe), &metadata) ? metadata.tables[TABLE_METHOD_DEF].count : 0;
    for (uint32_t row = 1; row <= count; row += fuzz_stride(count))
        il_statement_at(il_code_of(pe, &metadata, TOKEN(TABLE_METHOD_DEF, row)), row % 8);
}

static void read_pe(struct span bytes, bool is_loaded)
{
    struct pe pe;
    if (!pe_open(bytes, is_loaded, &pe))
        return;
    SCOPED_BUFFER(embedded);
    struct pdb_reference reference = pdb_reference_of(&pe);
    uint32_t rva;
    if (pe_rva_of_offset(&pe, bytes.size / 2, &rva))
        fuzz_touch(pe_from(&pe, rva));
    fuzz_touch(pe_metadata(&pe));
    fuzz_touch(pe_export(&pe, "RTR_HEADER"));
    fuzz_touch(reference.guid);
    fuzz_touch(reference.file_name);
    fuzz_touch(reference.checksum);
    pdb_add_embedded(&pe, &embedded);
    read_il(&pe);
}

/* Sixteen bytes of IL, sixteen of a map, and then metadata. */
TARGET(array_site, IN_PLACE)
{
    struct metadata metadata;
    size_t map_size = span_uint(bytes, 31, 1) % 16;
    struct array_call call = {span_slice(bytes, 16, map_size),
                              IL_MAP_PACKED,
                              1,
                              &metadata,
                              span_head(bytes, 16),
                              span_from("byte")};
    uint32_t offset;
    if (metadata_open(span_after(bytes, 32), &metadata) && array_site_find(&call, &offset))
        assert(offset < call.il.size);
}

TARGET(pe, IN_PLACE)
{
    read_pe(bytes, false);
    read_pe(bytes, true);
}

static void spell_members(const struct metadata *metadata, enum table table)
{
    uint32_t count = metadata->tables[table].count;
    for (uint32_t row = 1; row <= count; row += fuzz_stride(count)) {
        SCOPED_BUFFER(name);
        SCOPED_BUFFER(shared);
        struct speller speller = {0};
        struct method_spelling method = {0};
        spell_member(&speller, metadata, TOKEN(table, row), &method);
        if (spell_method(&speller, &method, &name))
            fuzz_respell(&name);
        method_spelling_free(&method);
        if (table == TABLE_METHOD_DEF)
            mono_aot_spell(metadata, TOKEN(table, row), &shared);
    }
}

TARGET(metadata, IN_PLACE)
{
    struct metadata metadata;
    if (!metadata_open(bytes, &metadata))
        return;
    fuzz_touch(metadata_mvid(&metadata));
    fuzz_touch(metadata_assembly_name(&metadata));
    spell_members(&metadata, TABLE_METHOD_DEF);
    spell_members(&metadata, TABLE_MEMBER_REF);
}

TARGET(members, IN_PLACE)
{
    struct pe pe;
    struct metadata metadata;
    if (!pe_open(bytes, false, &pe) || !metadata_open(pe_metadata(&pe), &metadata))
        return;
    uint32_t count = metadata.tables[TABLE_TYPE_DEF].count;
    for (uint32_t row = 1; row <= count; row += fuzz_stride(count)) {
        SCOPED_BUFFER(name);
        uint32_t type = TOKEN(TABLE_TYPE_DEF, row), offset = 0;
        members_add_type_name(&metadata, type, &name);
        members_type_is(&metadata, type, buffer_span(&name));
        members_find_field(&metadata, type, span_from(STATE_FIELD));
        fuzz_touch(members_enum_name(&metadata, type, 1));
        uint32_t method = members_find_method(&metadata, type, span_from("MoveNext"));
        awaits_find_next(&pe, &metadata, method, &offset);
        awaits_find(&pe, &metadata, method, 0, &offset);
    }
    members_find_type(&metadata, span_from("Shop.Jobs"));
}

TARGET(pdb, IN_PLACE)
{
    struct metadata pdb;
    metadata_open(bytes, &pdb);
    struct pdb_reference reference = {.guid = span_head(pdb.pdb_header, GUID_SIZE),
                                      .stamp = (uint32_t)span_uint(pdb.pdb_header, GUID_SIZE, 4)};
    if (pdb_open(bytes, &reference, &pdb))
        return;
    uint32_t count = pdb.tables[TABLE_METHOD_DEBUG].count;
    for (uint32_t row = 1; row <= count; row += fuzz_stride(count)) {
        SCOPED_BUFFER(file);
        pdb_find_line(&pdb, TOKEN(TABLE_METHOD_DEF, row), row % 2 ? IL_METHOD_END : 9, &file);
    }
}

/* Any metadata will do for another assembly's: a process can put any file in its place. */
static const struct metadata *find_assembly(void *metadata, struct span name, struct span mvid)
{
    fuzz_touch(name);
    fuzz_touch(mvid);
    return metadata;
}

static void locate_functions(const struct r2r *r2r, const struct r2r_methods *methods)
{
    for (uint32_t i = 0; i < r2r->function_count; i += fuzz_stride(r2r->function_count)) {
        uint32_t rva = r2r_function_end(r2r, i) - 1, function, entry, il_offset;
        r2r_is_call_thunk(r2r, rva);
        if (r2r_find_function(r2r, rva, &function) &&
            r2r_methods_find_entry(methods, function, &entry))
            il_map_find_precompiled(r2r, entry, rva, &il_offset, &(bool){false});
    }
}

TARGET(ready_to_run, IN_PLACE)
{
    struct pe pe, other_pe;
    struct r2r r2r;
    struct metadata own, other;
    struct r2r_methods methods;
    if (!pe_open(bytes, false, &pe) || !r2r_open(&pe, &r2r))
        return;
    metadata_open(pe_metadata(&pe), &own);
    pe_open(fuzz_companion(), false, &other_pe);
    metadata_open(pe_metadata(&other_pe), &other);
    if (!r2r_methods_read(&r2r, &own, &methods))
        return;
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(problem);
    struct r2rmap map = {0};
    locate_functions(&r2r, &methods);
    r2rmap_write(&methods, (struct assembly_finder){find_assembly, &other}, &text);
    if (r2rmap_read(buffer_span(&text), &map, &problem))
        r2rmap_matches(&map, &r2r, &problem);
    symbol_table_free(&map.methods);
    r2r_methods_free(&methods);
}

TARGET(bundle, IN_PLACE)
{
    struct elf_image host;
    struct bundle bundle;
    if (!elf_image_open(bytes, &host))
        return;
    bundle_read(&host, &bundle);
    for (size_t i = 0; i < bundle.files.count; i += fuzz_stride(bundle.files.count)) {
        const struct bundle_file *file = &bundle.files.items[i];
        fuzz_touch(file->stored);
        bundle_file_at(&bundle, file->offset);
        assert(bundle_file_named(&bundle, span_basename(file->path)));
    }
    VECTOR_FREE(&bundle.files);
    elf_image_close(&host);
}
