#include "process/module.h"

#include "process/remote_files.h"
#include "system/file.h"
#include "system/guarded_file.h"
#include "system/mapped_file.h"

#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    SPARE_FILES = 50, /* and a quarter of those that are needed */
    SPARE_COPIED_SIZE = 32 << 20,
};

struct stored_data {
    const struct module_data_kind *kind;
    max_align_t data[];
};

void modules_init(struct modules *modules, struct notes *notes, module_classifier *classify,
                  struct workers *workers)
{
    *modules = (struct modules){.notes = notes, .classify = classify, .workers = workers};
}

void *module_data(const struct module *module, const struct module_data_kind *kind)
{
    struct id_map *all = (struct id_map *)&module->data; /* a cache, so the module is the same */
    struct stored_data *stored = id_map_get_pointer(all, (uintptr_t)kind);
    if (stored)
        return stored->data;
    if (!(stored = id_map_put_new(all, (uintptr_t)kind, sizeof(*stored) + kind->size)))
        return NULL;
    stored->kind = kind;
    if (kind->open)
        kind->open(module, stored->data);
    return stored->data;
}

bool module_has_data(const struct module *module, const struct module_data_kind *kind)
{
    return id_map_get(&module->data, (uintptr_t)kind);
}

static void free_data(struct stored_data *stored)
{
    if (stored->kind->close)
        stored->kind->close(stored->data);
    free(stored);
}

void module_take_data(struct module *module, struct module *copy)
{
    size_t position = 0;
    for (struct stored_data *stored; (stored = id_map_next_pointer(&copy->data, &position));)
        if (module_has_data(module, stored->kind) ||
            !id_map_put_pointer(&module->data, (uintptr_t)stored->kind, stored))
            free_data(stored);
    id_map_free(&copy->data);
}

static void module_free(struct module *module)
{
    size_t position = 0;
    for (struct stored_data *stored; (stored = id_map_next_pointer(&module->data, &position));)
        free_data(stored);
    id_map_free(&module->data);
    elf_image_close(&module->elf);
    mapped_file_close(&module->bytes);
    close_fd(&module->fd);
    close_fd(&module->original);
    free(module);
}

void modules_free(struct modules *modules)
{
    size_t position = 0;
    for (struct module *module; (module = id_map_next_pointer(&modules->by_id, &position));)
        module_free(module);
    remote_files_sweep(modules, true);
    id_map_free(&modules->by_id);
    id_map_free(&modules->opened_by_pid);
    id_map_free(&modules->by_identity);
    intern_free(&modules->paths);
}

static void charge(struct modules *modules, const struct module *module)
{
    uint64_t pid = (uint64_t)module->opener;
    if (pid)
        id_map_put(&modules->opened_by_pid, pid, id_map_get(&modules->opened_by_pid, pid) + 1);
}

static uint64_t hash_of(struct file_identity identity)
{
    return hash_bytes(SPAN_OF(identity));
}

static void remove_module(struct modules *modules, struct module *module)
{
    id_map_remove(&modules->by_id, module->id);
    id_map_remove(&modules->by_identity, hash_of(module->identity));
    modules->copied_size -= module->original < 0 ? 0 : module->bytes.size;
    module_free(module);
}

void modules_mark(const struct address_space *space)
{
    VECTOR_FOR_EACH (mapping, &space->mappings)
        if (mapping->module)
            mapping->module->is_needed = true;
}

void modules_mark_one(struct modules *modules, const struct module *module)
{
    ((struct module *)id_map_get_pointer(&modules->by_id, module->id))->is_needed = true;
}

void modules_sweep(struct modules *modules)
{
    VECTOR(struct module *) unneeded = {0};
    size_t position = 0, unneeded_copies = 0;
    for (struct module *module; (module = id_map_next_pointer(&modules->by_id, &position));) {
        if (!module->is_needed && !module->holds)
            unneeded_copies +=
                VECTOR_PUSH(&unneeded, module) && module->original >= 0 ? module->bytes.size : 0;
        module->is_needed = false;
    }
    if (unneeded.count > SPARE_FILES + (modules->by_id.count - unneeded.count) / 4 ||
        unneeded_copies > SPARE_COPIED_SIZE) {
        VECTOR_FOR_EACH (module, &unneeded)
            remove_module(modules, *module);
        id_map_free(&modules->opened_by_pid);
        position = 0;
        for (struct module *module; (module = id_map_next_pointer(&modules->by_id, &position));)
            charge(modules, module);
    }
    VECTOR_FREE(&unneeded);
    remote_files_sweep(modules, false);
}

const struct module *module_hold(const struct module *module)
{
    ((struct module *)module)->holds++;
    return module;
}

void module_release(const struct module *module)
{
    ((struct module *)module)->holds--;
}

static struct file_identity identity_of(const struct stat *status)
{
    return (struct file_identity){(int64_t)status->st_dev, (int64_t)status->st_ino, status->st_size,
                                  nanoseconds_of(status->st_mtim)};
}

struct module *modules_find(const struct modules *modules, const struct stat *status)
{
    struct file_identity identity = identity_of(status);
    struct module *module = id_map_get_pointer(&modules->by_identity, hash_of(identity));
    return module && span_equals(SPAN_OF(module->identity), SPAN_OF(identity)) ? module : NULL;
}

struct module *modules_add(struct modules *modules, struct opened_file file, int opener)
{
    struct module *module = modules_find(modules, &file.status);
    if (module || modules->last_id == UINT32_MAX || !(module = malloc(sizeof(*module)))) {
        close_fd(&file.fd);
        close_fd(&file.original);
        return module;
    }
    *module = (struct module){.id = ++modules->last_id,
                              .identity = identity_of(&file.status),
                              .fd = file.fd,
                              .original = file.original,
                              .opener = opener};
    int error = mapped_file_open(file.fd, &module->bytes);
    modules->copied_size += file.original < 0 ? 0 : module->bytes.size;
    if (error || !id_map_put_pointer(&modules->by_id, module->id, module) ||
        !id_map_put_pointer(&modules->by_identity, hash_of(module->identity), module)) {
        remove_module(modules, module);
        return NULL;
    }
    charge(modules, module);
    module->is_elf = elf_image_open(module->bytes, &module->elf);
    static const struct module_kind ordinary;
    module->kind = module->is_elf && modules->classify ? modules->classify(&module->elf) : NULL;
    module->kind = module->kind ? module->kind : &ordinary;
    return module;
}

/* Every 64-bit process has the same vDSO as ours. */
struct module *modules_add_vdso(struct modules *modules)
{
    struct opened_file file = {.original = -1};
    const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    struct module *known = modules_find(modules, &file.status);
    if (known || !own)
        return known;
    file.fd = memfd_create("vdso", MFD_CLOEXEC);
    size_t size = own->e_shoff + (size_t)own->e_shnum * own->e_shentsize;
    if (file_write_all(file.fd, (struct span){(const char *)own, size}) != 0)
        close_fd(&file.fd);
    return modules_add(modules, file, 0);
}

struct module *modules_add_file(struct modules *modules, int fd)
{
    struct opened_file file = {.fd = fd, .original = -1};
    if (fd >= 0 && fstat(fd, &file.status) == 0)
        return modules_add(modules, file, 0);
    close_fd(&fd);
    return NULL;
}

/* The kernel reads these pages while it holds locks that every fork needs. */
int module_file_to_probe(const struct module *module, const uint64_t *offsets, size_t count)
{
    struct guard guard = guard_patiently(0, (uint64_t)module->identity.device);
    int error = 0;
    for (size_t i = 0; module->original >= 0 && i < count && !error; i++) {
        SCOPED_BUFFER(byte);
        error = guarded_read_at(guard, module->original, "", offsets[i], 1, &byte);
    }
    return error ? error : module->original >= 0 ? module->original : module->fd;
}

void module_note_change(const struct module *module, struct span path, struct notes *notes)
{
    struct stat status;
    if (module->identity.inode && module->original < 0 && fstat(module->fd, &status) == 0 &&
        ((size_t)status.st_size < module->bytes.size ||
         nanoseconds_of(status.st_mtim) != module->identity.modified_at))
        note(notes, NOTE_FILE_CHANGED,
             "%.*s was changed in place while it was being read, so its names may be missing or "
             "wrong; deploy by renaming a new file over it",
             SPAN_ARGS(path));
}

bool mapping_elf_bias(const struct mapping *mapping, uint64_t *bias)
{
    uint64_t address;
    if (!mapping->module || !mapping->module->is_elf ||
        !elf_image_mapping_address(&mapping->module->elf, mapping->offset,
                                   mapping->end - mapping->start, &address))
        return false;
    *bias = mapping->start - address;
    return true;
}

struct mapped_module process_next_module(const struct process *process,
                                         bool (*is_wanted)(const struct module *module),
                                         size_t *position)
{
    while (*position < process->code.mappings.count) {
        const struct mapping *mapping = &process->code.mappings.items[(*position)++];
        uint64_t bias;
        if (mapping->module && is_wanted(mapping->module) && mapping_elf_bias(mapping, &bias))
            return (struct mapped_module){mapping->module, bias};
    }
    return (struct mapped_module){0};
}
