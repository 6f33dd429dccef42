#include "runtimes/remote_memory.h"

#include "process/process.h"

enum {
    STRING_STEP = 64, /* divides a page, so that no read runs into the next */
    MAX_STRING_SIZE = 2048,
};

static bool read_process(void *process, uint64_t address, void *to, size_t size)
{
    return process_read(process, address, to, size);
}

struct remote_memory remote_memory_of(struct process *process)
{
    return (struct remote_memory){read_process, process};
}

uint64_t remote_uint(const struct remote_memory *memory, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return remote_read(memory, address, &value, size) ? value : 0;
}

uint64_t remote_pointer(const struct remote_memory *memory, uint64_t address)
{
    return remote_uint(memory, address, sizeof(uint64_t));
}

bool remote_add_bytes(const struct remote_memory *memory, uint64_t address, size_t size,
                      struct buffer *out)
{
    char *room = buffer_reserve(out, size);
    bool is_read = room && remote_read(memory, address, room, size);
    if (room)
        buffer_commit(out, is_read ? size : 0);
    return is_read;
}

bool remote_add_string(const struct remote_memory *memory, uint64_t address, struct buffer *out)
{
    for (size_t start = out->size; out->size - start < MAX_STRING_SIZE;) {
        size_t before = out->size, size = STRING_STEP - address % STRING_STEP;
        if (!remote_add_bytes(memory, address, size, out))
            return false;
        size_t length = strnlen(out->data + before, size);
        buffer_truncate(out, before + length);
        if (length < size)
            return true;
        address += size;
    }
    return false;
}
