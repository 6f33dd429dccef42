#include "formats/jitlog/jitdump.h"

#include "base/cursor.h"

enum {
    MAGIC = 0x4a695444,
    FILE_HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    FLAG_ARCH_TIMESTAMP = 1,
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    LAST_RECORD_KIND = 4,
};

/* Each of these returns the size of what it read, or 0 to wait for more. */
static uint32_t read_header(struct jitdump *dump, struct cursor cursor)
{
    uint32_t magic = cursor_u32(&cursor), version = cursor_u32(&cursor), size = cursor_u32(&cursor);
    cursor_skip(&cursor, 20);
    dump->has_own_clock = cursor_u64(&cursor) & FLAG_ARCH_TIMESTAMP;
    if (cursor.failed)
        return 0;
    if (magic == MAGIC && version >= 1 && version <= 2 && size >= FILE_HEADER_SIZE)
        return size;
    dump->problem = "it has no jitdump header";
    return 0;
}

static bool read_load(struct cursor *record, uint64_t time, struct code_log *log)
{
    cursor_skip(record, 16); /* pid, tid, vma */
    uint64_t start = cursor_u64(record), size = cursor_u64(record);
    cursor_skip(record, 8); /* index */
    struct span name = cursor_string(record);
    return record->failed || code_log_add(log, start, size, time, name);
}

static bool read_move(struct cursor *record, uint64_t time, struct code_log *log)
{
    SCOPED_BUFFER(name);
    cursor_skip(record, 16); /* pid, tid, vma */
    uint64_t from = cursor_u64(record), to = cursor_u64(record), size = cursor_u64(record);
    if (record->failed)
        return true;
    const char *moved = code_log_find_recent(log, from, time);
    buffer_add_text(&name, moved ? moved : "");
    return code_log_add(log, from, size, time, span_from("")) &&
           code_log_add(log, to, size, time, buffer_span(&name));
}

static uint32_t read_record(struct jitdump *dump, struct cursor cursor, struct code_log *log)
{
    uint32_t kind = cursor_u32(&cursor), size = cursor_u32(&cursor);
    uint64_t time = cursor_u64(&cursor);
    if (cursor.failed)
        return 0;
    if (size < RECORD_HEADER_SIZE || kind > LAST_RECORD_KIND) {
        dump->problem = "a record's header is corrupt";
        return 0;
    }
    /* Times from a cycle counter cannot be compared with ours: the latest record wins. */
    time = dump->has_own_clock ? 0 : time;
    struct cursor record = cursor_over(span_head(cursor_rest(&cursor), size - RECORD_HEADER_SIZE));
    if ((kind == RECORD_LOAD && !read_load(&record, time, log)) ||
        (kind == RECORD_MOVE && !read_move(&record, time, log)))
        dump->refused++;
    if (record.failed && record.bytes.size == size - RECORD_HEADER_SIZE)
        dump->problem = "a record is shorter than its fields";
    return record.failed ? 0 : size;
}

void jitdump_read(struct jitdump *dump, struct span bytes, struct code_log *log)
{
    while (!dump->problem) {
        struct cursor cursor = cursor_over(bytes);
        uint32_t size = dump->offset ? read_record(dump, cursor, log) : read_header(dump, cursor);
        if (size == 0)
            return;
        dump->offset += size;
        bytes = span_after(bytes, size);
    }
}
