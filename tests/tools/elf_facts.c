/*
 * elf_facts rows FILE    the unwind table: "ADDRESS KIND BASE OFFSET BP_SLOT RETURN_SLOT"
 * elf_facts probes FILE  the runtime's tracepoint functions: "NAME ADDRESS"
 * elf_facts heaps FILE   the GC's heaps: "SETTINGS REQUEST BEGIN PUBLISH ALLOCATED"
 */
#include "base/file.h"
#include "dotnet/gc_heap.h"
#include "dotnet/tracepoints.h"
#include "native/unwind_table.h"

#include <fcntl.h>
#include <stdio.h>

static void print_rows(const struct elf_image *image)
{
    struct unwind_table table = {0};
    if (unwind_table_build(image, &table))
        VECTOR_FOR_EACH (row, &table.rows)
            printf("%u %d %d %d %d %d\n", row->address, row->kind, row->base, row->offset,
                   row->bp_slot, row->return_slot);
    VECTOR_FREE(&table.rows);
}

static void print_probes(const struct elf_image *image)
{
    struct tracepoints found;
    tracepoints_find(image, &found);
    for (int i = 0; i < TRACEPOINT_COUNT; i++)
        if (found.functions[i])
            printf("%s %llu\n", tracepoint_name(i), (unsigned long long)found.functions[i]);
}

static void print_heaps(const struct elf_image *image)
{
    struct gc_heaps found;
    gc_heaps_find(image, &found);
    for (const struct gc_heap *heap = found.items; heap < found.items + found.count; heap++)
        printf("%lu %lu %lu %lu %lu\n", heap->settings, heap->request, heap->begin, heap->publish,
               heap->allocated);
}

int main(int count, char **arguments)
{
    SCOPED_BUFFER(bytes);
    struct elf_image image;
    if (count != 3 || file_read_all(AT_FDCWD, arguments[2], SIZE_MAX, &bytes) != 0 ||
        !elf_image_open(buffer_span(&bytes), &image))
        return 1;
    (strcmp(arguments[1], "rows") == 0    ? print_rows
     : strcmp(arguments[1], "heaps") == 0 ? print_heaps
                                          : print_probes)(&image);
    elf_image_close(&image);
    return 0;
}
