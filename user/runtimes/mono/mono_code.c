#include "runtimes/mono/mono_code.h"

#include "base/id_map.h"
#include "formats/machine_code/references.h"

enum {
    MAX_REFERENCES = 64,
    MAX_DOMAIN_SIZE = 1024,
    MAX_DOMAINS = 256,
    MAX_CHUNKS = 1 << 20,
    MAX_MAP_SIZE = 1 << 20,
    /* Offsets and bits, the same in Mono 6.8 and 6.12. */
    TABLE_CHUNK_COUNT = 8,
    TABLE_CHUNKS = 16,
    CHUNK_COUNT = 4,
    CHUNK_CODE_END = 8,
    CHUNK_ENTRIES = 24,
    CHUNK_CAPACITY = 64,
    ENTRY_START = 16,
    ENTRY_CODE_SIZE = 28,
    ENTRY_BITS = 32,
    ENTRY_SEQUENCE_POINTS = 48,
    ENTRY_IS_TRAMPOLINE = 1 << 28,
    TRAMPOLINE_NAME = 16,
    POINTS_HAVE_DEBUG_DATA = 1,
    POINTS_ARE_INLINE = 2,
    POINT_IS_EXIT = 2,
};

struct references {
    uint64_t targets[MAX_REFERENCES];
    size_t count;
};

static void keep_reference(uint64_t target, enum reference_kind kind, void *context)
{
    struct references *found = context;
    if (kind == REFERENCE_DATA && found->count < MAX_REFERENCES)
        found->targets[found->count++] = target;
}

/* Mono exports none of its variables, but does export small functions that read them. */
static struct references references_of(const struct elf_image *file, const char *function)
{
    struct references found = {0};
    uint64_t start = elf_image_export(file, function);
    struct eh_frame_reader reader = eh_frame_read(elf_image_section(file, ".eh_frame"));
    for (struct fde fde; start && eh_frame_next(&reader, &fde);) {
        if (fde.start == start) {
            references_visit(file, &fde, keep_reference, &found);
            break;
        }
    }
    return found;
}

struct span mono_version(const struct elf_image *file)
{
    struct references found = references_of(file, "mono_get_runtime_build_info");
    for (size_t i = 0; i < found.count; i++) {
        struct cursor place = cursor_over(elf_image_from(file, found.targets[i]));
        struct span text = cursor_string(&place);
        struct cursor digits = cursor_over(text);
        if (cursor_decimal(&digits) && cursor_accept(&digits, "."))
            return text;
    }
    return span_from("");
}

/* A domain's table of code starts with a pointer back to the domain. */
static uint64_t find_table_offset(const struct remote_memory *memory, uint64_t domain)
{
    for (uint64_t offset = 8; domain && offset < MAX_DOMAIN_SIZE; offset += 8) {
        uint64_t table = remote_pointer(memory, domain + offset);
        if (remote_pointer(memory, table) == domain &&
            remote_uint(memory, table + TABLE_CHUNK_COUNT, 4) - 1 < MAX_CHUNKS &&
            remote_uint(memory, remote_pointer(memory, table + TABLE_CHUNKS) + CHUNK_COUNT, 4) - 1 <
                CHUNK_CAPACITY)
            return offset;
    }
    return 0;
}

const char *mono_open(struct mono_runtime *mono, struct remote_memory reader,
                      const struct elf_image *file, uint64_t bias)
{
    *mono = (struct mono_runtime){.memory = reader};
    const struct remote_memory *memory = &mono->memory;
    struct references found = references_of(file, "mono_get_root_domain");
    mono->root_domain = found.count ? remote_pointer(memory, bias + found.targets[0]) : 0;
    mono->table_offset = find_table_offset(memory, mono->root_domain);
    if (!mono->table_offset)
        return "its Mono had not started, or is not laid out as Mono 6.8 and 6.12 are";
    found = references_of(file, "mono_domain_get_by_id");
    for (size_t i = 0; i < found.count; i++)
        if (remote_pointer(memory, remote_pointer(memory, bias + found.targets[i])) ==
            mono->root_domain)
            mono->domains_variable = bias + found.targets[i];
    for (size_t i = 0; i < found.count; i++) /* the two are declared together */
        if (bias + found.targets[i] - (mono->domains_variable + 8) < 8)
            mono->count_variable = bias + found.targets[i];
    return NULL;
}

static uint64_t chunk_end(const struct remote_memory *memory, uint64_t chunk)
{
    return remote_pointer(memory, chunk + CHUNK_CODE_END);
}

static uint64_t entry_end(const struct remote_memory *memory, uint64_t entry)
{
    return remote_pointer(memory, entry + ENTRY_START) +
           remote_uint(memory, entry + ENTRY_CODE_SIZE, 4);
}

/* In a sorted array of pointers, the index of the first record that ends after an address. */
static uint64_t search(const struct remote_memory *memory, uint64_t array, uint64_t count,
                       uint64_t address, uint64_t (*end_of)(const struct remote_memory *, uint64_t))
{
    uint64_t first = 0;
    while (first < count) {
        uint64_t middle = first + (count - first) / 2;
        if (address < end_of(memory, remote_pointer(memory, array + middle * 8)))
            count = middle;
        else
            first = middle + 1;
    }
    return first;
}

/* Freed code leaves an entry with no owner, which may overlap the code that took its place. */
static struct mono_code find_in_chunk(const struct remote_memory *memory, uint64_t chunk,
                                      uint64_t address)
{
    uint64_t count = remote_uint(memory, chunk + CHUNK_COUNT, 4) % (CHUNK_CAPACITY + 1);
    for (uint64_t i = search(memory, chunk + CHUNK_ENTRIES, count, address, entry_end); i < count;
         i++) {
        uint64_t entry = remote_pointer(memory, chunk + CHUNK_ENTRIES + i * 8);
        uint64_t owner = remote_pointer(memory, entry);
        struct mono_code code = {.entry = entry,
                                 .start = remote_pointer(memory, entry + ENTRY_START),
                                 .size = remote_uint(memory, entry + ENTRY_CODE_SIZE, 4)};
        if (!owner)
            continue;
        if (address - code.start >= code.size)
            break;
        if (remote_uint(memory, entry + ENTRY_BITS, 4) & ENTRY_IS_TRAMPOLINE) {
            code.trampoline_name = remote_pointer(memory, owner + TRAMPOLINE_NAME);
        } else {
            code.method = owner;
            code.sequence_points = remote_pointer(memory, entry + ENTRY_SEQUENCE_POINTS);
        }
        return code;
    }
    return (struct mono_code){0};
}

static struct mono_code find_in_domain(const struct mono_runtime *mono, uint64_t domain,
                                       uint64_t address)
{
    const struct remote_memory *memory = &mono->memory;
    struct mono_code code = {0};
    uint64_t table = remote_pointer(memory, domain + mono->table_offset);
    if (remote_pointer(memory, table) != domain)
        return code;
    uint64_t count = remote_uint(memory, table + TABLE_CHUNK_COUNT, 4);
    uint64_t first = search(memory, table + TABLE_CHUNKS, count, address, chunk_end);
    for (uint64_t i = first; i < count && i < first + 2 && !code.size; i++)
        code = find_in_chunk(memory, remote_pointer(memory, table + TABLE_CHUNKS + i * 8), address);
    code.can_be_unloaded = domain != mono->root_domain;
    return code;
}

struct mono_code mono_find_code(const struct mono_runtime *mono, uint64_t address)
{
    struct mono_code code = find_in_domain(mono, mono->root_domain, address);
    if (code.size)
        return code;
    /* Reading too far does no harm: only a domain has a table that points back to it. */
    uint64_t count =
        mono->count_variable ? remote_uint(&mono->memory, mono->count_variable, 2) : MAX_DOMAINS;
    uint64_t domains = remote_pointer(&mono->memory, mono->domains_variable);
    for (uint64_t id = 1; domains && id < count && id < MAX_DOMAINS && !code.size; id++) {
        uint64_t domain = remote_pointer(&mono->memory, domains + id * 8);
        if (domain)
            code = find_in_domain(mono, domain, address);
    }
    return code;
}

uint64_t mono_fingerprint(const struct mono_runtime *mono, uint64_t entry)
{
    const struct remote_memory *memory = &mono->memory;
    uint64_t words[8]; /* the entry's first four, and then its method's */
    size_t half = sizeof(words) / 2;
    if (!remote_read(memory, entry, words, half) || !remote_read(memory, words[0], words + 4, half))
        return 0;
    words[1] = 0; /* a link in a hash table */
    return hash_bytes(SPAN_OF(words));
}

bool mono_add_il_map(const struct mono_runtime *mono, const struct mono_code *code,
                     struct buffer *map)
{
    uint32_t first_bytes = (uint32_t)remote_uint(&mono->memory, code->sequence_points, 4);
    struct cursor cursor = cursor_over(SPAN_OF(first_bytes));
    uint64_t header = cursor_uleb128(&cursor), size = header >> 2;
    uint64_t data = code->sequence_points + cursor.at;
    if (cursor.failed || !size || size > MAX_MAP_SIZE)
        return false;
    buffer_add_byte(map, (int)(header & POINTS_HAVE_DEBUG_DATA));
    return remote_add_bytes(&mono->memory,
                            header & POINTS_ARE_INLINE ? data : remote_pointer(&mono->memory, data),
                            size, map);
}

static uint32_t read_zigzag(struct cursor *cursor)
{
    uint32_t value = (uint32_t)cursor_uleb128(cursor);
    return value >> 1 ^ -(value & 1);
}

/* Each point is a step in IL and a step in machine code. They need not be in order. */
bool mono_il_offset(struct span map, uint32_t native_offset, uint32_t *il_offset)
{
    struct cursor cursor = cursor_over(map);
    bool has_debug_data = cursor_u8(&cursor), is_found = false;
    for (uint32_t il = 0, native = 0, nearest = 0; cursor_left(&cursor);) {
        il += read_zigzag(&cursor);
        native += read_zigzag(&cursor);
        if (has_debug_data && cursor_uleb128(&cursor) & POINT_IS_EXIT)
            il = 0xffffff;
        for (uint64_t successors = has_debug_data ? cursor_uleb128(&cursor) : 0;
             successors > 0 && !cursor.failed; successors--)
            cursor_uleb128(&cursor);
        if (!cursor.failed && native <= native_offset && native >= nearest && il < 0xffffff) {
            nearest = native;
            *il_offset = il;
            is_found = true;
        }
    }
    return is_found;
}
