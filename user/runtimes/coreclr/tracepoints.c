/*
 * LTTng keeps a record with {name, state, probes} for each event, in a section of its own. Several
 * functions may test an event's state, but only its writer also loads its probes.
 */
#include "runtimes/coreclr/tracepoints.h"

#include "base/allowance.h"
#include "base/cursor.h"
#include "formats/elf/relocations.h"
#include "formats/machine_code/references.h"

enum {
    /* From the pointer to the name. */
    RECORD_START = -16, /* LTTng 2.13 puts a size and the provider first */
    RECORD_STATE = 8,
    RECORD_PROBES = 16,
    LARGEST_STATE_TEST = 64, /* bytes of a function that only says whether an event is on */
    USES_STATE = 1,
    USES_PROBES = 2,
};

const struct tracepoint_event tracepoint_events[TRACEPOINT_COUNT] = {
    [TRACEPOINT_GC_TRIGGERED] = {"GCTriggered", 35, 0},
    [TRACEPOINT_GC_START] = {"GCStart_V2", 1, 2},
    [TRACEPOINT_SUSPEND] = {"GCSuspendEEBegin_V1", 9, 1},
    [TRACEPOINT_RESTART] = {"GCRestartEEBegin_V1", 7, 1},
    [TRACEPOINT_ALLOCATION_TICK_V3] = {"GCAllocationTick_V3", 10, 3},
    [TRACEPOINT_ALLOCATION_TICK] = {"GCAllocationTick_V4", 10, 4},
    [TRACEPOINT_ALLOCATION_SAMPLED] = {"AllocationSampled", 303, 0},
    [TRACEPOINT_EXCEPTION] = {"ExceptionThrown_V1", 80, 1},
    [TRACEPOINT_CONTENTION_START_V1] = {"ContentionStart_V1", 81, 1},
    [TRACEPOINT_CONTENTION_START_V2] = {"ContentionStart_V2", 81, 2},
    [TRACEPOINT_CONTENTION_STOP] = {"ContentionStop_V1", 91, 1},
};

/* LTTng 2.13 renamed the sections, and took the provider out of the name. */
static struct elf_section find_section(const struct elf_image *image, const char *old_name,
                                       const char *new_name)
{
    struct elf_section section = elf_image_section(image, old_name);
    return section.size ? section : elf_image_section(image, new_name);
}

static void find_records(const struct elf_image *image, struct elf_section section,
                         uint64_t *records)
{
    struct elf_section names =
        find_section(image, "__tracepoints_strings", "lttng_ust_tracepoints_strings");
    struct relocations relocations = relocations_of(image);
    for (struct elf_pointer pointer; relocations_next(&relocations, &pointer);) {
        if (pointer.place - section.address >= section.bytes.size)
            continue;
        struct cursor text = cursor_at(names.bytes, pointer.target - names.address);
        cursor_accept(&text, "DotNETRuntime:");

        for (int i = 0; i < TRACEPOINT_COUNT; i++)
            if (span_holds_string(cursor_rest(&text), tracepoint_events[i].name))
                records[i] = pointer.place;
    }
}

struct search {
    struct elf_section section;
    uint64_t records[TRACEPOINT_COUNT];
    bool may_use_pointer; /* the function being read, to a record that starts before its name */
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
        else if (search->may_use_pointer && target == search->records[i] + (uint64_t)RECORD_START)
            search->uses[i] |= USES_STATE | USES_PROBES;
    }
}

void tracepoints_find(const struct elf_image *image, struct tracepoints *found)
{
    *found = (struct tracepoints){0};
    struct search search = {.section =
                                find_section(image, "__tracepoints", "lttng_ust_tracepoints")};
    if (!search.section.bytes.size)
        return;
    find_records(image, search.section, search.records);
    bool has_long_records = !elf_image_section(image, "__tracepoints").size;

    unsigned matches[TRACEPOINT_COUNT] = {0};
    struct eh_frame_reader reader = eh_frame_read(elf_image_section(image, ".eh_frame"));
    /* Real functions do not overlap. */
    uint64_t allowance = image->bytes.size;
    for (struct fde fde; eh_frame_next(&reader, &fde);) {
        if (!spend(&allowance, fde.size)) {
            *found = (struct tracepoints){0};
            return;
        }
        if (!references_may_reach(image, &fde, search.section.address, search.section.size))
            continue;
        memset(search.uses, 0, sizeof(search.uses));
        search.may_use_pointer = has_long_records && fde.size > LARGEST_STATE_TEST;
        references_visit(image, &fde, note_use, &search);
        for (int i = 0; i < TRACEPOINT_COUNT; i++)
            if (search.records[i] && search.uses[i] == (USES_STATE | USES_PROBES))
                found->functions[i] = matches[i]++ ? 0 : fde.start;
    }
}
