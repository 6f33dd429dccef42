/*
 * The section __tracepoints has a record {name, state, probes} for each event. Several functions
 * may test an event's state, but only its writer also loads its probes.
 */
#include "dotnet/tracepoints.h"

#include "base/cursor.h"
#include "native/eh_frame.h"

enum {
    RECORD_STATE = 8,
    RECORD_PROBES = 16,
    USES_STATE = 1,
    USES_PROBES = 2,
};

const char *tracepoint_name(enum tracepoint tracepoint)
{
    static const char *const names[TRACEPOINT_COUNT] = {
        [TRACEPOINT_GC_TRIGGERED] = "GCTriggered",
        [TRACEPOINT_ALLOCATION_TICK] = "GCAllocationTick_V4",
    };
    return names[tracepoint];
}

static void find_records(const struct elf_image *image, struct elf_section section,
                         uint64_t *records)
{
    struct elf_section names = elf_image_section(image, "__tracepoints_strings");
    struct cursor relocations = cursor_over(elf_image_section(image, ".rela.dyn").bytes);
    for (struct elf_pointer pointer; elf_next_pointer(&relocations, &pointer);) {
        if (pointer.place - section.address >= section.bytes.size)
            continue;
        struct cursor text = cursor_at(names.bytes, pointer.target - names.address);
        if (!cursor_accept(&text, "DotNETRuntime:"))
            continue;
        struct span name = cursor_string(&text);
        for (int i = 0; i < TRACEPOINT_COUNT; i++)
            if (span_is(name, tracepoint_name(i)))
                records[i] = pointer.place;
    }
}

/* Looks at every byte that could be the ModRM of a RIP-relative operand. */
static void find_uses(struct span code, uint64_t address, struct elf_section section,
                      const uint64_t *records, unsigned *uses)
{
    for (size_t at = 0; at + 5 <= code.size; at++) {
        if ((code.data[at] & 0xc7) != 0x05)
            continue;
        uint64_t target = address + at + 5 + (uint64_t)(int32_t)span_uint(code, at + 1, 4);
        if (target - section.address >= section.bytes.size)
            continue;
        for (int i = 0; i < TRACEPOINT_COUNT; i++) {
            uint64_t field = target - records[i];
            /* In "cmp dword [state], 0" a one-byte immediate follows the operand. */
            if (field == RECORD_STATE || field + 1 == RECORD_STATE)
                uses[i] |= USES_STATE;
            else if (field == RECORD_PROBES)
                uses[i] |= USES_PROBES;
        }
    }
}

void tracepoints_find(const struct elf_image *image, struct tracepoints *found)
{
    *found = (struct tracepoints){0};
    struct elf_section section = elf_image_section(image, "__tracepoints");
    if (!section.bytes.size)
        return;
    uint64_t records[TRACEPOINT_COUNT] = {0};
    find_records(image, section, records);

    unsigned matches[TRACEPOINT_COUNT] = {0};
    struct eh_frame_reader reader = eh_frame_read(elf_image_section(image, ".eh_frame"));
    for (struct fde fde; eh_frame_next(&reader, &fde);) {
        unsigned uses[TRACEPOINT_COUNT] = {0};
        find_uses(span_head(elf_image_from(image, fde.start), fde.size), fde.start, section,
                  records, uses);
        for (int i = 0; i < TRACEPOINT_COUNT; i++)
            if (records[i] && uses[i] == (USES_STATE | USES_PROBES))
                found->functions[i] = matches[i]++ ? 0 : fde.start;
    }
}
