#include "runtimes/coreclr/threading/lock_waits.h"

#include "base/allowance.h"
#include "base/clock.h"
#include "formats/assembly/members.h"
#include "runtimes/coreclr/clr_fields.h"
#include "runtimes/coreclr/clr_threads.h"

#define LOCK_TYPE "System.Threading.Lock"
#define RECORD_TYPE "System.Threading.ThreadBlockingInfo"
#define FIRST_ALLOWANCE (100 * MILLISECOND)

enum {
    TIME_SHARE = 20, /* of reading the sync table */
    MAX_KNOWN_LOCKS = 4096,
    WORD = sizeof(uint64_t),
    PIECE = 512,         /* divides a page */
    STACK_REACH = 8192,  /* from the system call up to the frame that has the record */
    THREAD_REACH = 2048, /* the runtime's record of a thread is smaller */
    SCOPE_REACH = 64,    /* from a Lock's record to the variable that refers to the Lock */
    /* Up to .NET 10, the record of a Monitor. It starts with the address of a sync block. */
    MONITOR_KIND = 16, /* 0 while entering */
    MONITOR_TIME_OUT = 20,
    BLOCK_IS_HELD = 1, /* in its first word */
    BLOCK_WAITERS_SHIFT = 6,
    BLOCK_HOLDER = 8, /* up to .NET 7, its thread's record */
    BLOCK_HOLDER_ID = 16,
    SYNC_INDEX_MASK = 0x3ffffff,
    SYNC_ENTRY_SIZE = 16, /* a sync block, and its object */
    MAX_SYNC_ENTRIES = 1 << 16,
    FIRST_TABLE_SLOT = 48, /* in g_dacTable, before the descriptor told the sync table */
    LAST_TABLE_SLOT = 128,
};

struct reading {
    const struct clr *clr;
    struct id_map threads;      /* their records */
    struct id_map locked_types; /* by a Lock that stands for an object's Monitor */
    bool has_read_sync_table;
};

/* As far as it can be read. */
static void add_memory(const struct clr *clr, uint64_t address, size_t size, struct buffer *out)
{
    while (out->size < size && remote_add_bytes(&clr->memory, address + out->size,
                                                PIECE - (address + out->size) % PIECE, out))
        continue;
}

static uint64_t entry_in(const struct clr *clr, uint64_t table_variable, uint64_t block)
{
    uint64_t index = clr_uint(clr, block + clr->layout.sync.index, 4) & SYNC_INDEX_MASK;
    uint64_t entry = clr_pointer(clr, table_variable) + index * SYNC_ENTRY_SIZE;
    return table_variable && index && clr_pointer(clr, entry) == block ? entry : 0;
}

/* A real sync block's entry points back to it. */
static uint64_t find_sync_entry(const struct clr *clr, uint64_t block)
{
    uint64_t entry = entry_in(clr, clr->sync_table, block);
    for (uint64_t slot = FIRST_TABLE_SLOT; !clr->sync_table && !entry && slot < LAST_TABLE_SLOT;
         slot++)
        entry = entry_in(clr, clr_dac_variable(clr, slot), block);
    return entry;
}

static bool read_monitor(const struct clr *clr, struct span record, struct lock_wait *wait)
{
    uint64_t block = span_uint(record, 0, WORD);
    if (record.size < MONITOR_TIME_OUT + 4 || span_uint(record, MONITOR_KIND, 4))
        return false;
    uint64_t state = clr_uint(clr, block, 4);
    uint64_t entry = state >> BLOCK_WAITERS_SHIFT ? find_sync_entry(clr, block) : 0;
    if (!entry)
        return false;
    uint64_t holder = clr->layout.has_holder_id
                          ? block + BLOCK_HOLDER_ID
                          : clr_pointer(clr, block + BLOCK_HOLDER) + clr->layout.thread.id;
    wait->has_time_out = span_uint(record, MONITOR_TIME_OUT, 4) != UINT32_MAX;
    wait->type = clr_type_of(clr, clr_pointer(clr, entry + WORD));
    wait->holder = state & BLOCK_IS_HELD ? (uint32_t)clr_uint(clr, holder, 4) : 0;
    return true;
}

/* The thread's own record points to it, at a place that changes from version to version. */
static bool find_monitor(const struct reading *reading, struct span stack, struct lock_wait *wait)
{
    SCOPED_BUFFER(thread);
    add_memory(reading->clr, id_map_get(&reading->threads, wait->thread), THREAD_REACH, &thread);
    for (struct cursor words = cursor_over(buffer_span(&thread)); cursor_left(&words) >= WORD;)
        if (read_monitor(reading->clr, span_after(stack, cursor_u64(&words) - wait->stack_pointer),
                         wait))
            return true;
    return false;
}

/* From .NET 11, a Monitor is a Lock, to which its object's sync block has a handle. */
static void read_sync_table(const struct clr *clr, struct id_map *locked_types)
{
    if (!clr->sync_cache)
        return;
    uint64_t table = clr_pointer(clr, clr->sync_table);
    uint64_t count =
        clr_uint(clr, clr_pointer(clr, clr->sync_cache) + clr->layout.sync.entry_count, 4);
    for (uint64_t i = 1; i < count && i < MAX_SYNC_ENTRIES; i++) {
        uint64_t entry = table + i * SYNC_ENTRY_SIZE, block = clr_pointer(clr, entry);
        uint64_t handle = block ? clr_pointer(clr, block + clr->layout.sync.lock) : 0;
        uint64_t type = handle ? clr_type_of(clr, clr_pointer(clr, entry + WORD)) : 0;
        if (type)
            id_map_put(locked_types, clr_pointer(clr, handle), type);
    }
}

static uint64_t find_locked_type(struct reading *reading, uint64_t lock)
{
    if (!reading->has_read_sync_table)
        read_sync_table(reading->clr, &reading->locked_types);
    reading->has_read_sync_table = true;
    uint64_t type = id_map_get(&reading->locked_types, lock);
    return type ? type : clr_type_of(reading->clr, lock);
}

uint64_t clr_locked_type(struct locked_types *known, const struct clr *clr, uint64_t object,
                         uint64_t lock_id, uint64_t type)
{
    uint64_t key = object ^ lock_id << 32, found = id_map_get(&known->by_lock, key);
    int64_t start = clock_now();
    if (found || !clr->sync_cache)
        return found ? found : type;
    if (known->paid_off_at - start > FIRST_ALLOWANCE * TIME_SHARE)
        return 0;
    if (known->by_lock.count >= MAX_KNOWN_LOCKS)
        id_map_free(&known->by_lock);
    struct reading reading = {.clr = clr};
    found = find_locked_type(&reading, object);
    id_map_free(&reading.locked_types);
    add_debt(&known->paid_off_at, start, (clock_now() - start) * TIME_SHARE);
    if (!found || clr_type_of(clr, object) != type) /* the GC has moved it */
        return 0;
    id_map_put(&known->by_lock, key, found);
    return found;
}

/* From .NET 11 a Lock has its holder's managed id. */
static uint32_t holder_of(const struct reading *reading, uint64_t lock)
{
    const struct clr *clr = reading->clr;
    uint32_t id = (uint32_t)clr_read_field(clr, lock, "_owningThreadId");
    size_t position = 0;
    if (!id || !clr->sync_cache)
        return id;
    for (struct id_entry each; (each = id_map_next_entry(&reading->threads, &position)).value;)
        if (clr_uint(clr, each.value + clr->layout.thread.managed_id, 4) == id)
            return (uint32_t)each.key;
    return 0;
}

/* `pointer` is the place in the stack of a word that may be the record's _objectPtr. */
static bool read_lock(struct reading *reading, struct span stack, size_t pointer, uint64_t lock,
                      struct lock_wait *wait)
{
    const struct clr *clr = reading->clr;
    uint64_t type = clr_type_of(clr, lock);
    uint32_t token;
    if (!type || !clr_type_is(clr, type, LOCK_TYPE))
        return false;
    const struct metadata *metadata = clr_type_metadata(clr, type, &token);
    uint64_t record = clr_find_type(clr, clr_core_module(clr, type), RECORD_TYPE);
    struct clr_field object = clr_find_field(clr, record, "_objectPtr");
    struct clr_field kind = clr_find_field(clr, record, "_objectKind");
    struct clr_field time_out = clr_find_field(clr, record, "_timeoutMs");
    struct span fields = span_after(stack, pointer - object.offset);
    if (!metadata || !object.owner || !kind.owner || !time_out.owner ||
        !span_is(members_enum_name(
                     metadata, members_find_type(metadata, span_from(RECORD_TYPE "+ObjectKind")),
                     (uint32_t)span_uint(fields, kind.offset, 4)),
                 "Lock"))
        return false;
    wait->has_time_out = span_uint(fields, time_out.offset, 4) != UINT32_MAX;
    wait->type = find_locked_type(reading, lock);
    wait->holder = holder_of(reading, lock);
    return true;
}

/* The record points to a variable beside it. That pointer is cleared when the wait ends. */
static bool find_lock(struct reading *reading, struct span stack, struct lock_wait *wait)
{
    for (struct cursor words = cursor_over(stack); cursor_left(&words) >= WORD;) {
        size_t at = words.at;
        uint64_t variable = cursor_u64(&words) - wait->stack_pointer;
        uint64_t lock =
            variable - at + SCOPE_REACH <= 2UL * SCOPE_REACH ? span_uint(stack, variable, WORD) : 0;
        if (lock && read_lock(reading, stack, at, lock, wait))
            return true;
    }
    return false;
}

bool clr_read_lock_waits(const struct clr *clr, struct lock_wait *waits, size_t count,
                         int64_t deadline)
{
    struct reading reading = {.clr = clr};
    clr_add_threads(clr, &reading.threads);
    for (; count && clock_read(CLOCK_THREAD_CPUTIME_ID) < deadline; count--) {
        struct lock_wait *wait = waits++;
        SCOPED_BUFFER(stack);
        if (!id_map_get(&reading.threads, wait->thread))
            continue;
        add_memory(clr, wait->stack_pointer, STACK_REACH, &stack);
        wait->is_waiting =
            (!clr->sync_cache && find_monitor(&reading, buffer_span(&stack), wait)) ||
            find_lock(&reading, buffer_span(&stack), wait);
    }
    id_map_free(&reading.threads);
    id_map_free(&reading.locked_types);
    return !count;
}
