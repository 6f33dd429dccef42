#include "formats/jitlog/code_log.h"

#include "base/allowance.h"

enum {
    BLOCK_BITS = 12,
    MAX_CODE_SIZE = 64 << 20,
    MAX_LINKS = 4 << 20,
    MAX_NAME_BYTES = 512 << 20,
    /* How many records of one block are searched: for a frame, and for what a record replaces. */
    MAX_SEARCHED = 64 << 10,
    MAX_COMPARED = 256,
};

void code_log_free(struct code_log *log)
{
    VECTOR_FREE(&log->records);
    VECTOR_FREE(&log->links);
    id_map_free(&log->newest_link);
    buffer_free(&log->names);
}

static const char *find_name(const struct code_log *log, uint64_t address, uint64_t time,
                             uint64_t *allowance)
{
    for (uint64_t link = id_map_get(&log->newest_link, address >> BLOCK_BITS);
         link && spend(allowance, 1); link = log->links.items[link - 1].older) {
        const struct code_record *record = &log->records.items[log->links.items[link - 1].record];
        if (address - record->start < record->size && record->time <= time)
            return record->name_offset ? log->names.data + record->name_offset : NULL;
    }
    return NULL;
}

const char *code_log_find(const struct code_log *log, uint64_t address, uint64_t time)
{
    return find_name(log, address, time, &(uint64_t){MAX_SEARCHED});
}

const char *code_log_find_recent(const struct code_log *log, uint64_t address, uint64_t time)
{
    return find_name(log, address, time, &(uint64_t){MAX_COMPARED});
}

static bool may_replace(const struct code_log *log, uint64_t address, uint64_t time,
                        struct span name)
{
    uint64_t allowance = MAX_COMPARED;
    const char *old = find_name(log, address, time, &allowance);
    return !allowance ||
           (old && !span_equals(name, (struct span){old, strnlen(old, name.size + 1)}));
}

bool code_log_add(struct code_log *log, uint64_t start, uint64_t size, uint64_t time,
                  struct span name)
{
    if (size == 0)
        return true;
    if (size > MAX_CODE_SIZE || start + size < start || log->links.count > MAX_LINKS ||
        log->names.size > MAX_NAME_BYTES)
        return false;
    if (may_replace(log, start, time, name) || may_replace(log, start + size - 1, time, name))
        log->replacements++;

    /* Each name follows the NUL that ends the one before, so none is at offset 0. */
    buffer_add_byte(&log->names, '\0');
    struct code_record record = {start, time, (uint32_t)size,
                                 name.size ? (uint32_t)log->names.size : 0};
    buffer_add(&log->names, name);
    if (log->names.failed || !VECTOR_PUSH(&log->records, record))
        return false;
    for (uint64_t block = start >> BLOCK_BITS; block <= (start + size - 1) >> BLOCK_BITS; block++) {
        struct code_link link = {(uint32_t)log->records.count - 1,
                                 (uint32_t)id_map_get(&log->newest_link, block)};
        if (!VECTOR_PUSH(&log->links, link) ||
            !id_map_put(&log->newest_link, block, log->links.count))
            return false;
    }
    return true;
}
