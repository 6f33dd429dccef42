/*
 * The section __tracepoints has a record {name, state, probes} for each event. Several functions
 * may test an event's state, but only its writer also loads its probes.
 */
#include "dotnet/tracepoints.h"

#include "base/cursor.h"
#include "native/references.h"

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

struct search {
    struct elf_section section;
    uint64_t records[TRACEPOINT_COUNT];
    unsigned uses[TRACEPOINT_COUNT]; /* by the function being read */
};

static void note_use(uint64_t target, enum reference_kind kind, void *context)
{
    struct search *search = context;
    if (kind != REFERENCE_DATA || target - search->section.address >= search->section.size)
        return;
    for (int i = 0; i < TRACEPOINT_COUNT; i++) {
        if (target == search->records[i] + RECORD_STATE)
            search->uses[i] |= USES_STATE;
        else if (target == search->records[i] + RECORD_PROBES)
            search->uses[i] |= USES_PROBES;
    }
}

void tracepoints_find(const struct elf_image *image, struct tracepoints *found)
{
    *found = (struct tracepoints){0};
    struct search search = {.section = elf_image_section(image, "__tracepoints")};
    if (!search.section.bytes.size)
        return;
    find_records(image, search.section, search.records);

    unsigned matches[TRACEPOINT_COUNT] = {0};
    struct eh_frame_reader reader = eh_frame_read(elf_image_section(image, ".eh_frame"));
    for (struct fde fde; eh_frame_next(&reader, &fde);) {
        memset(search.uses, 0, sizeof(search.uses));
        references_visit(image, &fde, note_use, &search);
        for (int i = 0; i < TRACEPOINT_COUNT; i++)
            if (search.records[i] && search.uses[i] == (USES_STATE | USES_PROBES))
                found->functions[i] = matches[i]++ ? 0 : fde.start;
    }
}
