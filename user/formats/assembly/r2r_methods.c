#include "formats/assembly/r2r_methods.h"

#include "base/allowance.h"
#include "formats/assembly/native_format.h"

enum entry_kind {
    ENTRY_NONE,
    ENTRY_DEFINITION,
    ENTRY_INSTANCE,
    ENTRY_RESUMPTION_STUB, /* its value is that of its method, an instance */
};

enum signature_flag {
    HAS_METHOD_ARGUMENTS = 0x04,
    HAS_SLOT = 0x08,
    HAS_MEMBER_REF = 0x10,
    HAS_CONSTRAINT = 0x20,
    HAS_OWNER = 0x40,
    HAS_MODULE = 0x80,
    IS_ASYNC_VARIANT = 0x100,
};

enum {
    BLOCK_SIZE = 16, /* elements of a sparse array, which take a byte at least */
    MAX_FUNCLETS = 4096,
    MAX_DEFINITIONS = 1 << 24, /* as many as there are tokens */
    MAX_SIGNATURE_SHARING = 8,
    IMPORT_SECTION_SIZE = 20,
    FIXUP_RESUMPTION_STUB = 0x38,
};

struct reading {
    struct r2r_methods *methods;
    struct assembly_finder finder;
};

/* Module 0 is the image's own; then come its AssemblyRefs, the manifest (from 6.3), and the
 * manifest's. */
static uint32_t first_manifest_module(const struct r2r_methods *methods)
{
    bool counts_manifest =
        methods->r2r->major > 6 || (methods->r2r->major == 6 && methods->r2r->minor >= 3);
    return (methods->own ? methods->own->tables[TABLE_ASSEMBLY_REF].count : 0) + 1 +
           counts_manifest;
}

static const struct metadata *open_module(const struct reading *reading, uint32_t index)
{
    const struct r2r_methods *methods = reading->methods;
    const struct metadata *own = methods->own, *referrer = own;
    struct span mvid = {0};
    uint32_t first = first_manifest_module(methods);
    if (index == 0)
        return own;
    if (index >= first) {
        referrer = &methods->manifest;
        index -= first - 1;
        struct span mvids =
            r2r_section(methods->r2r, methods->r2r->core_header, R2R_MANIFEST_MVIDS);
        mvid = span_slice(mvids, (uint64_t)(index - 1) * GUID_SIZE, GUID_SIZE);
        /* Zero for an assembly whose build does not matter, and whose tokens are never used. */
        mvid.size = span_uint(mvid, 0, 8) ? mvid.size : 0;
    } else if (!own || index > own->tables[TABLE_ASSEMBLY_REF].count) {
        return &methods->manifest;
    }
    struct span name =
        metadata_string(referrer, TOKEN(TABLE_ASSEMBLY_REF, index), ASSEMBLY_REF_NAME);
    if (own && span_equals(name, metadata_assembly_name(own)))
        return own;
    return name.size ? reading->finder.find(reading->finder.context, name, mvid) : NULL;
}

static const struct metadata *find_module(void *context, uint32_t index)
{
    const struct reading *reading = context;
    struct r2r_methods *methods = reading->methods;
    if (!reading->finder.find || index >= methods->modules.count)
        return NULL;
    if (!methods->modules.items[index])
        methods->modules.items[index] = open_module(reading, index);
    return methods->modules.items[index];
}

/* A method's token belongs to the module of its owner. In a composite, only primitives name none.
 */
static const struct metadata *module_of_owner(struct reading *reading, struct cursor signature)
{
    if (cursor_u8(&signature) == ELEMENT_IN_MODULE)
        return find_module(reading, cursor_compressed(&signature));
    if (reading->methods->own || !reading->finder.find)
        return find_module(reading, 0);
    return reading->finder.find(reading->finder.context, span_from("System.Private.CoreLib"),
                                span_from(""));
}

/* With no finder, this only moves the cursor past the signature. */
static void read_instance(struct speller *speller, struct cursor *signature,
                          struct r2r_method *method, struct method_spelling *spelling)
{
    uint32_t flags = cursor_compressed(signature);
    const struct metadata *context =
        find_module(speller->context, flags & HAS_MODULE ? cursor_compressed(signature) : 0);
    method->metadata = context;
    method->is_async_variant = spelling->is_async_variant = flags & IS_ASYNC_VARIANT;
    if (flags & HAS_OWNER) {
        if (!(flags & HAS_MODULE))
            method->metadata = module_of_owner(speller->context, *signature);
        spell_type(speller, context, signature, &spelling->owner, &spelling->class_arguments);
    }
    uint32_t row = TOKEN_ROW(cursor_compressed(signature));
    method->token = TOKEN(flags & HAS_MEMBER_REF ? TABLE_MEMBER_REF : TABLE_METHOD_DEF,
                          flags & HAS_SLOT ? 0 : row);
    if (flags & HAS_METHOD_ARGUMENTS)
        spell_type_list(speller, context, signature, &spelling->method_arguments);
    if (flags & HAS_CONSTRAINT) {
        SCOPED_BUFFER(ignored);
        spell_type(speller, context, signature, &ignored, NULL);
    }
}

static void add_entry(struct r2r_methods *methods, struct cursor *element, struct r2r_entry entry)
{
    uint32_t value = cursor_varint(element), function = value & 1 ? value >> 2 : value >> 1;
    if (element->failed || function >= methods->r2r->function_count)
        methods->is_damaged = true;
    else if (methods->entries[function].kind == ENTRY_NONE)
        methods->entries[function] = entry;
}

static void read_definitions(struct r2r_methods *methods, struct span core_header, uint32_t module,
                             uint64_t *allowance)
{
    struct span section = r2r_section(methods->r2r, core_header, R2R_METHOD_ENTRIES);
    uint32_t count = sparse_array_count(section);
    if (section.size == 0 || count / BLOCK_SIZE > section.size || !spend(allowance, count)) {
        methods->is_damaged = true;
        return;
    }
    for (uint32_t index = 0; index < count; index++) {
        struct cursor element = sparse_array_at(section, index);
        if (!element.failed)
            add_entry(methods, &element, (struct r2r_entry){index + 1, module, ENTRY_DEFINITION});
    }
}

static struct span instance_table(const struct r2r_methods *methods)
{
    return r2r_section(methods->r2r, methods->r2r->core_header, R2R_INSTANCE_ENTRIES);
}

/* Returns whether any is an async variant. */
static bool read_instances(struct r2r_methods *methods)
{
    size_t end;
    struct cursor entries = hash_table_entries(instance_table(methods), &end);
    struct reading reading = {.methods = methods};
    /* Failed buffers take no text, and none is wanted yet. */
    struct method_spelling ignored = {.owner.failed = true,
                                      .class_arguments.text.failed = true,
                                      .method_arguments.text.failed = true};
    uint64_t allowance = entries.bytes.size * MAX_SIGNATURE_SHARING;
    bool has_async = false;
    while (!entries.failed && entries.at < end) {
        struct cursor signature = hash_table_next(&entries);
        struct r2r_entry entry = {.value = (uint32_t)signature.at, .kind = ENTRY_INSTANCE};
        struct speller speller = {.find_module = find_module, .context = &reading};
        ignored.class_arguments.count = ignored.method_arguments.count = 0;
        read_instance(&speller, &signature, &(struct r2r_method){0}, &ignored);
        has_async |= ignored.is_async_variant;
        ignored.is_async_variant = false;
        add_entry(methods, &signature, entry);
        entries.failed |= !spend(&allowance, signature.at - entry.value);
    }
    methods->is_damaged |= entries.failed;
    return has_async;
}

/* A stub follows its method and that method's funclets. */
static void add_resumption_stub(struct r2r_methods *methods, uint32_t rva, uint64_t *allowance)
{
    uint32_t function, entry;
    if (!r2r_find_function(methods->r2r, rva, &function) ||
        !r2r_methods_find_entry(methods, function, &entry)) {
        spend(allowance, MAX_FUNCLETS);
    } else if (entry < function && spend(allowance, function - entry) &&
               methods->entries[entry].kind == ENTRY_INSTANCE) {
        methods->entries[function] = methods->entries[entry];
        methods->entries[function].kind = ENTRY_RESUMPTION_STUB;
    }
}

/* No table of methods has them. Each is in the signature of one of the image's imports. */
static void read_resumption_stubs(struct r2r_methods *methods)
{
    const struct r2r *r2r = methods->r2r;
    uint64_t allowance = r2r->pe->bytes.size;
    struct cursor sections = cursor_over(r2r_section(r2r, r2r->core_header, R2R_IMPORTS));
    while (cursor_left(&sections) >= IMPORT_SECTION_SIZE) {
        struct span section = cursor_take(&sections, IMPORT_SECTION_SIZE);
        uint64_t cell_size = span_uint(section, 11, 1);
        uint64_t count = cell_size ? span_uint(section, 4, 4) / cell_size : 0;
        struct cursor signatures = cursor_over(
            span_head(pe_from(r2r->pe, (uint32_t)span_uint(section, 12, 4)), count * 4));
        while (cursor_left(&signatures) >= 4 && spend(&allowance, 4)) {
            struct span signature = pe_from(r2r->pe, cursor_u32(&signatures));
            if (span_uint(signature, 0, 1) == FIXUP_RESUMPTION_STUB)
                add_resumption_stub(methods, (uint32_t)span_uint(signature, 1, 4), &allowance);
        }
    }
}

bool r2r_methods_read(const struct r2r *r2r, const struct metadata *own,
                      struct r2r_methods *methods)
{
    *methods = (struct r2r_methods){
        .r2r = r2r, .own = r2r->is_composite ? NULL : own, .type_names.metadata = own};
    metadata_open(r2r_section(r2r, r2r->core_header, R2R_MANIFEST), &methods->manifest);
    uint32_t module = first_manifest_module(methods);
    size_t module_count = module + methods->manifest.tables[TABLE_ASSEMBLY_REF].count;
    methods->entries = calloc(r2r->function_count + 1, sizeof(*methods->entries));
    if (!methods->entries || !VECTOR_RESERVE(&methods->modules, module_count)) {
        r2r_methods_free(methods);
        return false;
    }
    while (methods->modules.count < module_count)
        methods->modules.items[methods->modules.count++] = NULL;
    if (r2r->function_count == 0)
        return true;

    uint64_t allowance = span_head(r2r->pe->bytes, MAX_DEFINITIONS / BLOCK_SIZE).size * BLOCK_SIZE;
    struct cursor components = cursor_over(r2r_section(r2r, r2r->core_header, R2R_COMPONENTS));
    for (; cursor_left(&components) >= R2R_COMPONENT_SIZE && module < module_count; module++) {
        cursor_skip(&components, R2R_COMPONENT_SIZE / 2); /* its CLI header */
        read_definitions(methods, pe_read_range(r2r->pe, &components), module, &allowance);
    }
    methods->is_damaged |= cursor_left(&components) > 0;
    if (!r2r->is_composite)
        read_definitions(methods, r2r->core_header, 0, &allowance);
    if (read_instances(methods))
        read_resumption_stubs(methods);
    return true;
}

void r2r_methods_free(struct r2r_methods *methods)
{
    free(methods->entries);
    VECTOR_FREE(&methods->modules);
    id_map_free(&methods->type_names.by_token);
    intern_free(&methods->type_names.texts);
    *methods = (struct r2r_methods){0};
}

/* The map has pairs {first cold function, hot function}, in order, and all cold code comes last. */
static uint32_t hot_function_of(const struct r2r *r2r, uint32_t function)
{
    struct span pairs = r2r->cold_pairs;
    size_t low = 0, high = pairs.size / 8;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (span_uint(pairs, middle * 8, 4) <= function)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? (uint32_t)span_uint(pairs, low * 8 - 4, 4) : function;
}

bool r2r_methods_find_entry(const struct r2r_methods *methods, uint32_t function, uint32_t *entry)
{
    *entry = methods->entries ? hot_function_of(methods->r2r, function) : 0;
    if (!methods->entries || *entry >= methods->r2r->function_count)
        return false;
    /* Funclets follow their method. */
    for (int steps = methods->is_damaged ? 0 : MAX_FUNCLETS;
         steps > 0 && *entry > 0 && methods->entries[*entry].kind == ENTRY_NONE; steps--)
        --*entry;
    return methods->entries[*entry].kind != ENTRY_NONE;
}

bool r2r_methods_spell(struct r2r_methods *methods, struct assembly_finder finder,
                       struct r2r_method *method, struct buffer *out)
{
    struct r2r_entry entry = methods->entries[method->entry];
    struct reading reading = {methods, finder};
    struct speller speller = {
        .find_module = find_module, .context = &reading, .known = &methods->type_names};
    struct method_spelling spelling = {0};
    *method = (struct r2r_method){.entry = method->entry,
                                  .is_resumption_stub = entry.kind == ENTRY_RESUMPTION_STUB};
    if (entry.kind != ENTRY_DEFINITION) {
        struct cursor signature = cursor_at(instance_table(methods), entry.value);
        read_instance(&speller, &signature, method, &spelling);
    } else {
        method->metadata = find_module(&reading, entry.module);
        method->token = TOKEN(TABLE_METHOD_DEF, TOKEN_ROW(entry.value));
    }
    spell_member(&speller, method->metadata, method->token, &spelling);
    if (method->is_resumption_stub) { /* object (object, ref byte) */
        spelling.signature = (struct span){"\0\2\x1c\x1c\x10\5", 6};
        spelling.is_async_variant = false;
    }
    bool is_whole = spell_method(&speller, &spelling, out);
    method_spelling_free(&spelling);
    if (TOKEN_TABLE(method->token) != TABLE_METHOD_DEF || method->metadata == &methods->manifest)
        method->metadata = NULL;
    return is_whole;
}
