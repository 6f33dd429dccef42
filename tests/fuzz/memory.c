/*
 * Targets for a runtime's memory. An input is a header, and then pieces of memory: each an address,
 * a size, and bytes padded to a word. A seed holds just the pieces that naming one address read.
 */
#include "formats/assembly/pe.h"
#include "formats/machine_code/this_slot.h"
#include "runtimes/coreclr/async/endpoint.h"
#include "runtimes/coreclr/async/process_facts.h"
#include "runtimes/coreclr/async/type_facts.h"
#include "runtimes/coreclr/awaits/census.h"
#include "runtimes/coreclr/clr_code.h"
#include "runtimes/coreclr/clr_fields.h"
#include "runtimes/coreclr/clr_heap.h"
#include "runtimes/coreclr/clr_names.h"
#include "runtimes/coreclr/clr_threads.h"
#include "runtimes/coreclr/heap/heap_reading.h"
#include "runtimes/coreclr/stubs.h"
#include "runtimes/coreclr/threading/lock_waits.h"
#include "runtimes/coreclr/threading/thread_pool.h"
#include "runtimes/gc/gc_extent.h"
#include "runtimes/gc/gc_layout.h"
#include "runtimes/mono/mono_code.h"
#include "runtimes/mono/mono_name.h"
#include "runtimes/mono/mono_spelling.h"
#include "runtimes/native_aot/aot_types.h"
#include "system/file.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LAYOUT_SIZE = offsetof(struct clr_layout, il_map_format), /* what a descriptor can set */
    MOST_READS = 500000,                                      /* each is a system call */
};

struct memory {
    VECTOR(struct piece {
        uint64_t address;
        struct span bytes;
    }) pieces;
    size_t reads;
    int live; /* while recording: a process's memory, and what was read from it */
    struct buffer recorded;
};

static bool read_pieces(void *context, uint64_t address, void *to, size_t size)
{
    struct memory *memory = context;
    memory->reads++;
    assert(memory->reads <= MOST_READS);
    for (size_t rank = VECTOR_RANK(&memory->pieces, address), i = rank; i > 0 && i + 4 > rank;
         i--) {
        const struct piece *piece = &memory->pieces.items[i - 1];
        struct span bytes = span_slice(piece->bytes, address - piece->address, size);
        if (bytes.size == size) {
            memcpy(to, bytes.data, size);
            return true;
        }
    }
    return false;
}

static bool read_live(void *context, uint64_t address, void *to, size_t size)
{
    struct memory *memory = context;
    if (address > INT64_MAX || pread(memory->live, to, size, (off_t)address) != (ssize_t)size)
        return false;
    buffer_add_uint(&memory->recorded, address, 8);
    buffer_add_uint(&memory->recorded, size, 8);
    buffer_add(&memory->recorded, (struct span){to, size});
    buffer_add_uint(&memory->recorded, 0, -size % 8);
    return true;
}

static const struct metadata *find_metadata(void *context, uint64_t module, uint32_t token)
{
    static struct metadata metadata;
    struct pe pe;
    (void)context, (void)token;
    if (!metadata.strings.size && pe_open(fuzz_companion(), false, &pe))
        metadata_open(pe_metadata(&pe), &metadata);
    return module ? &metadata : NULL;
}

/* Each of these reads its header, and returns whether it found a name. */
typedef bool walker(struct cursor header, struct clr clr);

static bool read_coreclr(struct cursor *header, struct clr *clr)
{
    uint64_t version = cursor_u64(header);
    clr->code_map = cursor_u64(header);
    clr->thread_store = cursor_u64(header);
    clr->dac_table = cursor_u64(header);
    clr->bias = cursor_u64(header);
    clr->sync_table = cursor_u64(header);
    clr->sync_cache = cursor_u64(header);
    clr->is_arm64 = version >> 8 & 1;
    if (!clr_layout_for_version(version & 0xf, &clr->layout))
        return false;
    clr->layout.has_nibble_pointers = version >> 9 & 1;
    for (size_t at = 0; at < LAYOUT_SIZE; at += 4)
        *(uint32_t *)((char *)&clr->layout + at) = cursor_u32(header) & 0xffff;
    return clr->layout.method.token_bits - 1 < 16; /* as clr_open insists */
}

static bool walk_coreclr(struct cursor header, struct clr clr)
{
    uint64_t address = cursor_u64(&header);
    if (!read_coreclr(&header, &clr))
        return false;
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(map);
    struct clr_method method;
    uint32_t il_offset;
    struct clr_section section = clr_find_section(&clr, address);
    struct clr_code code = section.kind == SECTION_JIT_HEAP ? clr_find_code(&clr, &section, address)
                                                            : (struct clr_code){0};
    if (code.kind != CODE_METHOD)
        return stub_kind_at(&clr, address) || clr_spell_type(&clr, address, &name);
    if (clr_add_il_map(&clr, &code, &map))
        il_map_find(buffer_span(&map), clr.layout.il_map_format, 9, &il_offset);
    bool is_named = clr_spell_method(&clr, code.method, &method, &name);
    if (is_named)
        fuzz_respell(&name);
    return is_named;
}

static void teach_type(void *clr, uint64_t type)
{
    type_facts_read(clr, type, &(struct type_facts){0});
}

/* From the type of a method in the core library, which is the companion. */
static bool walk_async(struct cursor header, struct clr clr)
{
    uint64_t address = cursor_u64(&header), handler;
    if (!read_coreclr(&header, &clr))
        return false;
    SCOPED_BUFFER(bytes);
    struct clr_section section = clr_find_section(&clr, address);
    struct clr_code code = clr_code_at(&clr, clr_next_code(&clr, &section, address));
    uint64_t type = clr_member_of(&clr, code.method).type;
    remote_add_bytes(&clr.memory, code.start, THIS_SLOT_REACH, &bytes);
    this_slot_find(buffer_span(&bytes), clr.is_arm64);
    struct process_facts facts = {.modules[LIBRARY_CORE] = clr_core_module(&clr, type),
                                  .reads_ids = true};
    process_facts_update(&facts, &clr, teach_type, &clr);
    uint64_t empty = clr_static_address(&clr, facts.types[0].handle, "Empty");
    clr_add_string(&clr, clr_pointer(&clr, empty), 9, &bytes, &(uint32_t){0});
    endpoint_read(&clr, clr_pointer(&clr, empty), 0, &bytes, &handler);
    struct id_map threads = {0};
    clr_add_threads(&clr, &threads);
    id_map_free(&threads);
    return type_facts_read(&clr, type, &(struct type_facts){0});
}

static bool identify(void *context, uint64_t code, bool *is_request_loop)
{
    (void)context;
    *is_request_loop = code % 3 == 0;
    return true;
}

/* Twice, as if a GC had come between. The address is not used. */
static bool walk_awaits(struct cursor header, struct clr clr)
{
    struct census census = {0};
    struct pending_query query = {.heap_bytes = UINT32_MAX,
                                  .survivor_bytes = UINT32_MAX,
                                  .chain_reads = UINT16_MAX,
                                  .limit = {INT64_MAX, 0, INT64_MAX}};
    cursor_skip(&header, 8);
    if (!read_coreclr(&header, &clr) || !clr_find_gc(&clr, &census.gc))
        return false;
    struct census_request request = {clr, &query, MOST_READS / 4, &(uint64_t){0}, identify};
    for (int round = 0; round < 2; round++, census.scan.clock++)
        census_read(&census, &request);
    bool has_chains = census.counts.count;
    census_free(&census);
    return has_chains;
}

/* The address is a blocked thread's stack pointer, which is tried for each of the first threads. */
static bool walk_threading(struct cursor header, struct clr clr)
{
    struct lock_wait waits[32];
    struct id_map threads = {0};
    uint64_t stack_pointer = cursor_u64(&header);
    size_t count = 0, position = 0;
    bool is_waiting = false;
    if (!read_coreclr(&header, &clr))
        return false;
    clr_add_threads(&clr, &threads);
    for (struct id_entry each;
         count < COUNT_OF(waits) && (each = id_map_next_entry(&threads, &position)).value;)
        waits[count++] = (struct lock_wait){(uint32_t)each.key, stack_pointer};
    id_map_free(&threads);
    clr_read_lock_waits(&clr, waits, count, INT64_MAX);
    while (count--)
        is_waiting |= waits[count].is_waiting;
    return clr_pool_read(&(struct clr_pool){0}, &clr, &(struct pool_state){0}) == POOL_READ &&
           is_waiting;
}

struct heap_walk {
    struct thread_stack stack;
    size_t calls, rows;
};

static bool count_progress(void *context, enum heap_phase phase, uint64_t done, uint64_t all)
{
    (void)phase, (void)done, (void)all;
    return ++((struct heap_walk *)context)->calls < 2000;
}

static void give_stack(void *context, struct thread_stacks *stacks)
{
    (void)VECTOR_PUSH(&stacks->all, ((struct heap_walk *)context)->stack);
}

static void count_row(void *context, const struct heap_row *row)
{
    assert(row->objects > 0 && row->generation <= FROZEN_GENERATION);
    ((struct heap_walk *)context)->rows++;
}

/* The address starts the memory that is searched for static fields, and stands for a stack too. */
static bool walk_heap(struct cursor header, struct clr clr)
{
    uint64_t address = cursor_u64(&header) & INT64_MAX;
    struct memory_area area = {address, address + (64 << 10)};
    struct heap_walk walk = {{.start = address, .end = address + 4096}};
    struct heap_query query = {.most_memory = 8 << 20,
                               .most_bytes = 32 << 20,
                               .most_words = 400000,
                               .type_memory =
                                   &(struct memory_map){.areas = {.items = &area, .count = 1}},
                               .progress = count_progress,
                               .find_stacks = give_stack,
                               .add = count_row,
                               .context = &walk};
    struct heap_reading reading = {.clr = clr, .query = &query};
    if (!read_coreclr(&header, &reading.clr) || cursor_left(&header) < sizeof(reading.gc))
        return false;
    cursor_skip(&header, cursor_left(&header) - sizeof(reading.gc));
    memcpy(&reading.gc, cursor_rest(&header).data, sizeof(reading.gc));
    if (!clr_find_gc(&reading.clr, &reading.gc) || !live_gc_has_counters(&reading.gc))
        return false;
    struct static_fields statics = {0};
    struct heap_extent extent = {0};
    struct model model = {0};
    struct id_map threads = {0};
    clr_add_threads(&reading.clr, &threads);
    walk.stack.id = (uint32_t)id_map_next_entry(&threads, &(size_t){0}).key;
    gc_extent_read(&reading.gc, &clr.memory, &extent);
    gc_layout_read(&reading.gc, &clr.memory, &(struct heap_layout){0});
    statics_find(&reading, &statics);
    heap_keep_best_try(&reading, &statics, heap_try_once);
    if (!reading.is_stopped)
        heap_rows_write(&reading, &model);
    heap_reading_free(&reading);
    model_free(&model);
    id_map_free(&threads);
    VECTOR_FREE(&statics.all);
    VECTOR_FREE(&extent.reserved.areas);
    return walk.rows;
}

static bool walk_mono(struct cursor header, struct clr clr)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(csharp);
    SCOPED_BUFFER(map);
    struct mono_runtime mono = {.memory = clr.memory};
    struct mono_method_facts facts;
    uint32_t il_offset;
    uint64_t address = cursor_u64(&header);
    mono.root_domain = cursor_u64(&header);
    mono.domains_variable = cursor_u64(&header);
    mono.count_variable = cursor_u64(&header);
    mono.table_offset = cursor_u64(&header);
    struct mono_code code = mono_find_code(&mono, address);
    mono_fingerprint(&mono, code.entry);
    if (mono_add_il_map(&mono, &code, &map))
        mono_il_offset(buffer_span(&map), 9, &il_offset);
    bool is_named = code.method ? mono_spell_method(&clr.memory, code.method, &facts, &name)
                                : mono_spell_vtable(&clr.memory, address, &name);
    if (is_named)
        mono_name_add_method(&csharp, buffer_span(&name));
    return is_named;
}

static const struct aot_image *companion_image(void)
{
    static struct elf_image file;
    static struct aot_image image;
    if (!file.elf && (!elf_image_open(fuzz_companion(), &file) || aot_image_open(&image, &file)))
        abort();
    return &image;
}

static bool walk_native_aot(struct cursor header, struct clr clr)
{
    SCOPED_BUFFER(name);
    uint64_t table = cursor_u64(&header), bias = cursor_u64(&header);
    return aot_spell_method_table(companion_image(), &clr.memory, bias, table, &name);
}

static void replay(struct span bytes, walker *walk)
{
    struct memory memory = {0};
    struct cursor cursor = cursor_over(bytes);
    struct cursor header = cursor_over(cursor_take(&cursor, cursor_u64(&cursor)));
    while (cursor_left(&cursor)) {
        struct piece piece = {.address = cursor_u64(&cursor)};
        piece.bytes = cursor_take(&cursor, cursor_u64(&cursor));
        cursor_skip(&cursor, -piece.bytes.size % 8);
        if (!VECTOR_PUSH(&memory.pieces, piece))
            abort();
    }
    VECTOR_SORT(&memory.pieces, compare_first_u64);
    walk(header, (struct clr){.memory = {read_pieces, &memory}, .find_metadata = find_metadata});
    VECTOR_FREE(&memory.pieces);
}

TARGET(coreclr_memory, AS_MEMORY)
{
    replay(bytes, walk_coreclr);
}

TARGET(async_memory, AS_MEMORY)
{
    replay(bytes, walk_async);
}

TARGET(awaits_memory, AS_MEMORY)
{
    replay(bytes, walk_awaits);
}

TARGET(heap_memory, AS_MEMORY)
{
    replay(bytes, walk_heap);
}

TARGET(threading_memory, AS_MEMORY)
{
    replay(bytes, walk_threading);
}

TARGET(mono_memory, AS_MEMORY)
{
    replay(bytes, walk_mono);
}

TARGET(native_aot_memory, AS_MEMORY)
{
    replay(bytes, walk_native_aot);
}

/* Adds what follows the address in a header. NULL if the runtime cannot be read. */
static walker *open_runtime(const char *kind, const struct elf_image *file, uint64_t bias,
                            struct clr clr, struct buffer *header)
{
    struct mono_runtime mono;
    if (strcmp(kind, "native_aot") == 0) {
        buffer_add_uint(header, bias, 8);
        return walk_native_aot;
    }
    if (strcmp(kind, "mono") == 0 && !mono_open(&mono, clr.memory, file, bias)) {
        uint64_t words[] = {mono.root_domain, mono.domains_variable, mono.count_variable,
                            mono.table_offset};
        buffer_add(header, SPAN_OF(words));
        return walk_mono;
    }
    if (clr_open(&clr, file, bias))
        return NULL;
    buffer_add_uint(
        header, clr_major_version(file) | clr.is_arm64 << 8 | clr.layout.has_nibble_pointers << 9,
        8);
    buffer_add_uint(header, clr.code_map, 8);
    buffer_add_uint(header, clr.thread_store, 8);
    buffer_add_uint(header, clr.dac_table, 8);
    buffer_add_uint(header, clr.bias, 8);
    buffer_add_uint(header, clr.sync_table, 8);
    buffer_add_uint(header, clr.sync_cache, 8);
    buffer_add(header, span_head(SPAN_OF(clr.layout), LAYOUT_SIZE));
    buffer_add_uint(header, 0, -header->size % 8);
    if (strcmp(kind, "heap") == 0) {
        struct gc_heaps heaps;
        struct live_gc gc = {0};
        struct code_file code;
        code_file_open(&code, file);
        gc_heaps_find_variables(&code, &heaps);
        code_file_close(&code);
        live_gc_set_variables(&gc, &heaps, bias);
        buffer_add(header, SPAN_OF(gc));
        return walk_heap;
    }
    return strcmp(kind, "awaits") == 0      ? walk_awaits
           : strcmp(kind, "threading") == 0 ? walk_threading
           : strcmp(kind, "async") == 0     ? walk_async
                                            : walk_coreclr;
}

int fuzz_record(char **arguments)
{
    SCOPED_BUFFER(bytes);
    SCOPED_BUFFER(header);
    char path[4096];
    snprintf(path, sizeof(path), "/proc/%s/mem", arguments[1]);
    struct memory memory = {.live = open(path, O_RDONLY | O_CLOEXEC)};
    struct clr clr = {.memory = {read_live, &memory}, .find_metadata = find_metadata};
    struct elf_image file;
    if (file_read_all(AT_FDCWD, arguments[2], SIZE_MAX, &bytes) != 0 ||
        !elf_image_open(buffer_span(&bytes), &file))
        return 1;
    buffer_add_uint(&header, 0, 8);
    walker *walk = open_runtime(arguments[0], &file, strtoull(arguments[3], NULL, 0), clr, &header);
    for (char line[64]; walk && fgets(line, sizeof(line), stdin);) {
        uint64_t address = strtoull(line, NULL, 16);
        memcpy(header.data, &address, sizeof(address));
        buffer_truncate(&memory.recorded, 0);
        buffer_add_uint(&memory.recorded, header.size, 8);
        buffer_add(&memory.recorded, buffer_span(&header));
        snprintf(path, sizeof(path), "%s/%s-%llx", arguments[4], arguments[1],
                 (unsigned long long)address);
        if (walk(cursor_over(buffer_span(&header)), clr))
            file_replace(path, buffer_span(&memory.recorded), NULL);
    }
    return !walk;
}
