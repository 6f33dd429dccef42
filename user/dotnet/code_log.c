#include "dotnet/code_log.h"

enum {
    BLOCK_BITS = 12,
    MAX_CODE_SIZE = 64 << 20,
    MAX_LINKS = 4 << 20,
    MAX_NAME_BYTES = 512 << 20,
};

void code_log_free(struct code_log *log)
{
    VECTOR_FREE(&log->records);
    VECTOR_FREE(&log->links);
    id_map_free(&log->newest_link);
    buffer_free(&log->names);
}

static const struct code_record *find_record(const struct code_log *log, uint64_t address,
                                             uint64_t time)
{
    for (uint64_t link = id_map_get(&log->newest_link, address >> BLOCK_BITS); link;
         link = log->links.items[link - 1].older) {
        const struct code_record *record = &log->records.items[log->links.items[link - 1].record];
        if (address - record->start < record->size && record->time <= time)
            return record;
    }
    return NULL;
}

const char *code_log_find(const struct code_log *log, uint64_t address, uint64_t time)
{
    const struct code_record *record = find_record(log, address, time);
    return record && record->name_offset ? log->names.data + record->name_offset : NULL;
}

bool code_log_add(struct code_log *log, uint64_t start, uint64_t size, uint64_t time,
                  struct span name)
{
    if (size == 0)
        return true;
    if (size > MAX_CODE_SIZE || start + size < start || log->links.count > MAX_LINKS ||
        log->names.size > MAX_NAME_BYTES)
        return false;
    const char *first = code_log_find(log, start, time),
               *last = code_log_find(log, start + size - 1, time);
    if ((first && !span_is(name, first)) || (last && !span_is(name, last)))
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
