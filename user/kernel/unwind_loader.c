#include "kernel/unwind_loader.h"

#include "base/message.h"
#include "formats/machine_code/derived_rows.h"
#include "kernel/skeleton.h"
#include "process/mapped_files.h"

enum {
    MOST_PAGES_EACH = MAX_UNWIND_PAGES / 2, /* for the files of one process */
};

struct loaded_table {
    struct page_run pages;
    uint32_t module, number;
    uint32_t row_count;
    uint32_t users;
    uint32_t wanted_pages; /* once it has been built */
    bool is_settled;       /* loaded, or found not to fit */
    bool is_building;
};

struct build {
    struct job job;
    struct unwind_loader *loader;
    struct loaded_table *table;
    const struct module *module; /* held */
    char *path;
    uint32_t allowance; /* pages */
    struct unwind_table built;
    bool is_built;
};

void unwind_loader_init(struct unwind_loader *loader, struct programs *programs,
                        struct modules *modules)
{
    *loader = (struct unwind_loader){
        .bpf = programs->bpf, .modules = modules, .pages = &programs->unwind_pages};
}

static bool is_unused(const struct loaded_table *table)
{
    return table->users == 0 && !table->is_building;
}

static uint32_t count_unused_pages(const struct unwind_loader *loader)
{
    size_t position = 0;
    uint32_t count = 0;
    for (struct loaded_table *table; (table = id_map_next_pointer(&loader->tables, &position));)
        count += is_unused(table) ? table->pages.count : 0;
    return count;
}

static void evict_unused(struct unwind_loader *loader)
{
    size_t position = 0;
    for (struct loaded_table *table; (table = id_map_next_pointer(&loader->tables, &position));) {
        if (is_unused(table)) {
            unwind_pages_release(loader->pages, table->pages);
            *table = (struct loaded_table){.module = table->module};
        }
    }
}

/* Unused tables stay until room runs out: the next short-lived process will want them again. */
static bool store(struct unwind_loader *loader, struct span bytes, struct page_run *stored)
{
    while (!unwind_pages_store(loader->pages, bytes, stored)) {
        if (unwind_pages_grow(loader->pages))
            continue;
        if (!count_unused_pages(loader))
            return false;
        evict_unused(loader);
    }
    return true;
}

static const char *remedy_for_no_room(const struct unwind_loader *loader)
{
    const char *shortage = shortage_of(loader->pages->error);
    return shortage ? shortage : "profile fewer processes";
}

/* Go and some .NET runtimes keep frame pointers or have an unwinder of their own, and switch
 * stacks. */
static bool follows_c_conventions(const struct module *module, const struct elf_image *elf)
{
    return !module->kind->breaks_c_conventions && !elf_image_section(elf, ".go.buildinfo").size;
}

static void run_build(struct job *job)
{
    struct build *build = (struct build *)job;
    struct elf_image elf; /* libelf's handles are not for two threads */
    build->is_built =
        elf_image_open(build->module->bytes, &elf) && unwind_table_build(&elf, &build->built);
    if (build->is_built && follows_c_conventions(build->module, &elf))
        unwind_table_derive(&elf, MAX_DERIVED_CODE, &build->built);
    elf_image_close(&elf);
}

static void load_table(struct unwind_loader *loader, const struct build *build)
{
    struct loaded_table *table = build->table;
    struct span bytes = {(const char *)build->built.rows.items,
                         build->built.rows.count * sizeof(struct unwind_row)};
    table->wanted_pages = unwind_pages_for(bytes.size);
    table->is_settled = table->wanted_pages <= build->allowance;
    table->number = ++loader->tables_built;
    if (build->is_built && table->is_settled && store(loader, bytes, &table->pages))
        table->row_count = (uint32_t)build->built.rows.count;
    else if (table->is_settled)
        note(loader->modules->notes, NOTE_UNWIND_TABLES_FULL,
             "stacks through %s rely on frame pointers: no room for its unwind table; %s",
             build->path, remedy_for_no_room(loader));
}

static void finish_build(struct job *job)
{
    struct build *build = (struct build *)job;
    if (build->loader->bpf)
        load_table(build->loader, build);
    build->table->is_building = false;
    build->loader->building--;
    module_release(build->module);
    VECTOR_FREE(&build->built.rows);
    free(build->path);
    free(build);
}

/* Without memory, the next update tries again. */
static void start_build(struct unwind_loader *loader, struct loaded_table *table,
                        const struct module *module, const char *name, uint32_t allowance, int pid)
{
    static const struct job_kind kind = {run_build, finish_build, 4, 3, false};
    struct build *build = malloc(sizeof(*build));
    char *path = strdup(name);
    if (!build || !path) {
        free(build);
        free(path);
        return;
    }
    *build = (struct build){.job = {&kind, (uint64_t)pid, NULL},
                            .loader = loader,
                            .table = table,
                            .module = module_hold(module),
                            .path = path,
                            .allowance = allowance};
    table->is_building = true;
    loader->building++;
    workers_submit(loader->modules->workers, &build->job);
}

/* NULL when out of memory. */
static struct loaded_table *find_table(struct unwind_loader *loader, const struct module *module)
{
    struct loaded_table *table = id_map_get_pointer(&loader->tables, module->id);
    if (!table && (table = id_map_put_new(&loader->tables, module->id, sizeof(*table))))
        table->module = module->id;
    return table;
}

void unwind_loader_expect(struct unwind_loader *loader, const struct module *module,
                          const char *path)
{
    struct loaded_table *table = find_table(loader, module);
    if (table && !table->is_settled && !table->is_building)
        start_build(loader, table, module, path, MOST_PAGES_EACH, 0);
}

static struct loaded_table *use_table(struct unwind_loader *loader, struct unwind_lease *lease,
                                      const struct mapping *mapping, int pid, bool *is_whole)
{
    struct loaded_table *table = find_table(loader, mapping->module);
    if (!table)
        return NULL;
    VECTOR_FOR_EACH (held, &lease->tables)
        if (*held == table)
            return table;
    uint32_t allowance = MOST_PAGES_EACH - lease->table_pages;
    if (!table->is_settled && table->wanted_pages <= allowance) {
        if (!table->is_building)
            start_build(loader, table, mapping->module, mapping->path, allowance, pid);
        *is_whole = false;
        return NULL;
    }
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
    unwind_pages_release(loader->pages, lease->pages);
    *lease = (struct unwind_lease){0};
}

bool unwind_loader_update(struct unwind_loader *loader, struct unwind_lease *lease,
                          struct process *process)
{
    struct unwind_lease next = {0};
    SCOPED_BUFFER(entries);
    bool has_frameless_jit = false, is_whole = true;
    VECTOR_FOR_EACH (mapping, &process->code.mappings) {
        uint64_t bias;
        modules_open(loader->modules, process, mapping);
        const struct loaded_table *table =
            mapping_elf_bias(mapping, &bias)
                ? use_table(loader, &next, mapping, process->pid, &is_whole)
                : NULL;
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
        return is_whole;
    }
    end_lease(loader, &next);
    unwind_loader_release(loader, lease, process->pid);
    if (!is_empty)
        note(loader->modules->notes, NOTE_UNWIND_TABLES_FULL,
             "some stacks rely on frame pointers: no room for more unwind tables; %s",
             remedy_for_no_room(loader));
    return is_whole;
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
        unwind_pages_release(loader->pages, (*table)->pages);
        id_map_remove(&loader->tables, (*table)->module);
        free(*table);
    }
    VECTOR_FREE(&closed);
}

void unwind_loader_free(struct unwind_loader *loader)
{
    id_map_free_pointers(&loader->tables);
}
