#include "runtimes/native_aot/aot_methods.h"

#include "formats/assembly/native_format.h"
#include "formats/elf/eh_frame.h"

/* Each entry of the stack-trace map says what differs from the one before. */
enum {
    NEW_OWNER = 1,
    NEW_NAME = 2,
    NEW_SIGNATURE = 4,
    NEW_GENERIC_SIGNATURE = 8,
};

enum {
    FUNCLET_KIND = 3,           /* in the first byte of a function's language-specific data */
    INVOKE_HAS_METADATA = 0x04, /* later formats always have */
    LAST_FORMAT_WITH_THAT_FLAG = 15,
    INVOKE_HAS_CODE = 0x20,
    SEVERAL_OWNERS = 1,
};

static bool read_ranges(const struct elf_image *file, struct aot_methods *methods)
{
    struct elf_section code = elf_image_section(file, "__managedcode");
    struct eh_frame_reader reader = eh_frame_read(elf_image_section(file, ".eh_frame"));
    struct aot_method *last = NULL;
    for (struct fde fde; eh_frame_next(&reader, &fde);) {
        if (fde.start - code.address >= code.size)
            continue;
        bool is_funclet = span_uint(elf_image_from(file, fde.lsda), 0, 1) & FUNCLET_KIND;
        if (fde.lsda && is_funclet && last && fde.start > last->start) {
            last->size = (uint32_t)(fde.start + fde.size - last->start);
            continue;
        }
        if (!VECTOR_PUSH(&methods->sorted,
                         (struct aot_method){.start = fde.start, .size = (uint32_t)fde.size}))
            return false;
        last = &methods->sorted.items[methods->sorted.count - 1];
    }
    VECTOR_SORT(&methods->sorted, compare_first_u64);
    return true;
}

static void give_name(struct aot_methods *methods, uint64_t start, struct aot_method_name name)
{
    size_t rank = VECTOR_RANK(&methods->sorted, start);
    struct aot_method *method = rank ? &methods->sorted.items[rank - 1] : NULL;
    if (method && method->start == start && !method->name.owner)
        method->name = name;
}

static void read_stack_trace_map(const struct aot_image *image, struct aot_methods *methods)
{
    const struct elf_section *map = &image->tables[AOT_STACK_TRACE_MAP];
    struct aot_method_name name = {0};
    for (struct cursor cursor = cursor_at(map->bytes, sizeof(uint32_t)); cursor_left(&cursor);) {
        uint8_t changes = cursor_u8(&cursor);
        name.owner = changes & NEW_OWNER ? cursor_u32(&cursor) : name.owner;
        name.name = changes & NEW_NAME ? cursor_varint(&cursor) : name.name;
        if (changes & (NEW_SIGNATURE | NEW_GENERIC_SIGNATURE)) {
            name.signature = cursor_varint(&cursor);
            name.parameter_names = changes & NEW_GENERIC_SIGNATURE ? cursor_varint(&cursor) : 0;
        }
        uint64_t place = map->address + cursor.at;
        give_name(methods, place + (uint64_t)(int64_t)(int32_t)cursor_u32(&cursor), name);
    }
}

/* A generic type's definition is known only at run time. But few share a method's record. */
static bool find_generic_owners(const struct aot_image *image, struct id_map *owners)
{
    size_t position = 0;
    uint64_t allowance = image->tables[AOT_METADATA].size * 2; /* real records do not overlap */
    for (uint64_t token; (token = id_map_next(&image->types, &position));) {
        struct cursor list = aot_metadata_generic_methods(image, (uint32_t)token, &allowance);
        for (uint32_t count = cursor_varint(&list); count > 0 && !list.failed; count--) {
            uint32_t method = cursor_varint(&list);
            if (!id_map_put(owners, method, id_map_get(owners, method) ? SEVERAL_OWNERS : token))
                return false;
        }
    }
    return true;
}

/* Reflection enters a struct's method through a stub that adjusts `this` and jumps. */
static uint64_t skip_unboxing(const struct elf_image *file, struct elf_section stubs,
                              uint64_t address)
{
    struct span code = span_after(stubs.bytes, address - stubs.address);
    if (file->machine == EM_AARCH64 && span_uint(code, 4, 4) >> 26 == 5)
        return address + 4 + (uint64_t)(int64_t)((int32_t)(span_uint(code, 4, 4) << 6) / 16);
    if (file->machine == EM_X86_64 && span_uint(code, 4, 1) == 0xe9)
        return address + 9 + (uint64_t)(int64_t)(int32_t)span_uint(code, 5, 4);
    return address;
}

/* The stack-trace map leaves out the methods that reflection can find, a delegate's among them. */
static bool read_invoke_map(const struct aot_image *image, struct aot_methods *methods)
{
    struct id_map owners = {0};
    struct elf_section stubs = elf_image_section(image->file, "__unbox");
    bool has_memory = find_generic_owners(image, &owners);
    uint32_t needed =
        INVOKE_HAS_CODE | (image->format <= LAST_FORMAT_WITH_THAT_FLAG ? INVOKE_HAS_METADATA : 0);
    size_t end;
    struct cursor entries = hash_table_entries(image->tables[AOT_INVOKE_MAP].bytes, &end);
    while (has_memory && !entries.failed && entries.at < end) {
        struct cursor entry = hash_table_next(&entries);
        uint32_t flags = cursor_varint(&entry), method = cursor_varint(&entry);
        uint64_t owner =
            id_map_get(&image->types, aot_image_reference(image, cursor_varint(&entry)));
        uint64_t code = aot_image_reference(image, cursor_varint(&entry));
        owner = owner ? owner : id_map_get(&owners, method);
        if ((flags & needed) == needed && owner > SEVERAL_OWNERS)
            give_name(methods, skip_unboxing(image->file, stubs, code),
                      aot_metadata_method(image, (uint32_t)owner, method));
    }
    id_map_free(&owners);
    return has_memory;
}

bool aot_methods_read(const struct aot_image *image, struct aot_methods *methods)
{
    if (!read_ranges(image->file, methods))
        return false;
    read_stack_trace_map(image, methods);
    return read_invoke_map(image, methods);
}

const struct aot_method *aot_methods_find(const struct aot_methods *methods, uint64_t address)
{
    size_t rank = VECTOR_RANK(&methods->sorted, address);
    const struct aot_method *method = rank ? &methods->sorted.items[rank - 1] : NULL;
    return method && method->name.owner && address - method->start < method->size ? method : NULL;
}
