#include "kernel/unwind_loader.h"

#include "formats/machine_code/derived_rows.h"
#include "kernel/skeleton.h"

enum {
    MOST_PAGES_EACH = UNWIND_PAGE_COUNT / 2, /* for the files of one process */
};

struct loaded_table {
    struct page_run pages;
    uint32_t module, number;
    uint32_t row_count;
    uint32_t users;
    uint32_t wanted_pages; /* once it has been built */
    bool is_settled;       /* loaded, or found not to fit */
};

void unwind_loader_init(struct unwind_loader *loader, struct programs *programs,
                        struct modules *modules)
{
    *loader = (struct unwind_loader){.bpf = programs->bpf, .modules = modules};
}

static void mark_pages(struct unwind_loader *loader, struct page_run run, bool is_used)
{
    memset(&loader->page_is_used[run.first], is_used, run.count);
}

/* Goes on from the last run, so that freed pages rest while programs may still be reading them. */
static bool find_pages(struct unwind_loader *loader, struct page_run *run)
{
    uint32_t free_pages = 0;
    for (uint32_t step = 0; step < 2 * UNWIND_PAGE_COUNT; step++) {
        uint32_t page = (loader->next_page + step) % UNWIND_PAGE_COUNT;
        free_pages = loader->page_is_used[page] ? 0 : page ? free_pages + 1 : 1;
        if (free_pages == run->count) {
            run->first = page + 1 - run->count;
            loader->next_page = page + 1;
            return true;
        }
    }
    return false;
}

/* Unused tables stay until room is needed: the next short-lived process will want them again. */
static void evict_unused(struct unwind_loader *loader)
{
    size_t position = 0;
    for (struct loaded_table *table; (table = id_map_next_pointer(&loader->tables, &position));) {
        if (table->users == 0) {
            mark_pages(loader, table->pages, false);
            *table = (struct loaded_table){.module = table->module};
        }
    }
}

static uint32_t pages_for(size_t size)
{
    return (uint32_t)((size + sizeof(union unwind_page) - 1) / sizeof(union unwind_page));
}

static bool store(struct unwind_loader *loader, struct span bytes, struct page_run *stored)
{
    struct page_run run = {.count = pages_for(bytes.size)};
    if (run.count && !find_pages(loader, &run)) {
        evict_unused(loader);
        if (!find_pages(loader, &run))
            return false;
    }
    for (uint32_t index = run.first; index < run.first + run.count; index++) {
        union unwind_page page = {0};
        memcpy(&page, bytes.data, span_head(bytes, sizeof(page)).size);
        bytes = span_after(bytes, sizeof(page));
        if (bpf_map_update_elem(bpf_map__fd(loader->bpf->maps.unwind_pages), &index, &page,
                                BPF_ANY))
            return false;
    }
    mark_pages(loader, run, true);
    *stored = run;
    return true;
}

/* Go and some .NET runtimes keep frame pointers or have an unwinder of their own, and switch
 * stacks. */
static bool follows_c_conventions(const struct module *module)
{
    return !module->kind->breaks_c_conventions &&
           !elf_image_section(&module->elf, ".go.buildinfo").size;
}

static void load_table(struct unwind_loader *loader, const struct mapping *mapping,
                       struct loaded_table *table, uint32_t allowance)
{
    struct unwind_table built = {0};
    bool is_built = unwind_table_build(&mapping->module->elf, &built);
    if (is_built && follows_c_conventions(mapping->module))
        unwind_table_derive(&mapping->module->elf, MAX_DERIVED_CODE, &built);
    struct span bytes = {(const char *)built.rows.items,
                         built.rows.count * sizeof(struct unwind_row)};
    table->wanted_pages = pages_for(bytes.size);
    table->is_settled = table->wanted_pages <= allowance;
    table->number = ++loader->tables_built;
    if (is_built && table->is_settled && store(loader, bytes, &table->pages))
        table->row_count = (uint32_t)built.rows.count;
    else if (table->is_settled)
        note(loader->modules->notes, NOTE_UNWIND_TABLES_FULL,
             "stacks through %s rely on frame pointers: no room for its unwind table; profile "
             "fewer processes",
             mapping->path);
    VECTOR_FREE(&built.rows);
}

static struct loaded_table *use_table(struct unwind_loader *loader, struct unwind_lease *lease,
                                      const struct mapping *mapping)
{
    struct loaded_table *table = id_map_get_pointer(&loader->tables, mapping->module->id);
    if (!table && !(table = id_map_put_new(&loader->tables, mapping->module->id, sizeof(*table))))
        return NULL;
    table->module = mapping->module->id;
    VECTOR_FOR_EACH (held, &lease->tables)
        if (*held == table)
            return table;
    uint32_t allowance = MOST_PAGES_EACH - lease->table_pages;
    if (!table->is_settled && table->wanted_pages <= allowance)
        load_table(loader, mapping, table, allowance);
    if (table->wanted_pages > allowance) {
        note(loader->modules->notes, NOTE_UNWIND_TABLES_FULL,
             "stacks through %s rely on frame pointers: one process gets half of the room for "
             "unwind tables at most",
             mapping->path);
        return NULL;
    }
    if (!VECTOR_PUSH(&lease->tables, table))
        return NULL;
    table->users++;
    lease->table_pages += table->pages.count;
    return table;
}

static void end_lease(struct unwind_loader *loader, struct unwind_lease *lease)
{
    VECTOR_FOR_EACH (table, &lease->tables)
        (*table)->users--;
    VECTOR_FREE(&lease->tables);
    mark_pages(loader, lease->pages, false);
    *lease = (struct unwind_lease){0};
}

void unwind_loader_update(struct unwind_loader *loader, struct unwind_lease *lease,
                          struct process *process)
{
    struct unwind_lease next = {0};
    SCOPED_BUFFER(entries);
    bool has_frameless_jit = false;
    VECTOR_FOR_EACH (mapping, &process->code.mappings) {
        uint64_t bias;
        modules_open(loader->modules, process, mapping);
        const struct loaded_table *table =
            mapping_elf_bias(mapping, &bias) ? use_table(loader, &next, mapping) : NULL;
        if (table) {
            const struct module_kind *kind = mapping->module->kind;
            has_frameless_jit |= kind->has_frameless_jit;
            struct unwind_mapping entry = {.start = mapping->start,
                                           .end = mapping->end,
                                           .bias = bias,
                                           .first_page = table->pages.first,
                                           .row_count = table->row_count,
                                           .table = table->number,
                                           .hijacks = kind->hijacks,
                                           .lacks_epilogues = kind->lacks_epilogues};
            buffer_add(&entries, SPAN_OF(entry));
        }
    }
    bool is_empty = !entries.size && !entries.failed; /* as just after an exec */
    bool is_stored =
        !is_empty && !entries.failed && store(loader, buffer_span(&entries), &next.pages);
    struct unwind_process entry = {
        next.pages.first, (__u32)(entries.size / sizeof(struct unwind_mapping)), has_frameless_jit};
    if (is_stored && bpf_map_update_elem(bpf_map__fd(loader->bpf->maps.unwind_processes),
                                         &process->pid, &entry, BPF_ANY) == 0) {
        end_lease(loader, lease);
        *lease = next;
        return;
    }
    end_lease(loader, &next);
    unwind_loader_release(loader, lease, process->pid);
    if (!is_empty)
        note(loader->modules->notes, NOTE_UNWIND_TABLES_FULL,
             "some stacks rely on frame pointers: no room for more unwind "
             "tables; profile fewer processes");
}

void unwind_loader_release(struct unwind_loader *loader, struct unwind_lease *lease, int pid)
{
    if (lease->pages.count)
        bpf_map_delete_elem(bpf_map__fd(loader->bpf->maps.unwind_processes), &pid);
    end_lease(loader, lease);
}

void unwind_loader_sweep(struct unwind_loader *loader)
{
    VECTOR(struct loaded_table *) closed = {0};
    size_t position = 0;
    for (struct loaded_table *table; (table = id_map_next_pointer(&loader->tables, &position));)
        if (!table->users && !id_map_get(&loader->modules->by_id, table->module))
            (void)VECTOR_PUSH(&closed, table);
    VECTOR_FOR_EACH (table, &closed) {
        mark_pages(loader, (*table)->pages, false);
        id_map_remove(&loader->tables, (*table)->module);
        free(*table);
    }
    VECTOR_FREE(&closed);
}

void unwind_loader_free(struct unwind_loader *loader)
{
    size_t position = 0;
    for (struct loaded_table *table; (table = id_map_next_pointer(&loader->tables, &position));)
        free(table);
    id_map_free(&loader->tables);
}
