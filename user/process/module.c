#include "process/module.h"

#include "base/clock.h"
#include "system/file.h"
#include "system/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    MOST_FILES_EACH = 4096,
    SPARE_FILES = 50, /* and a quarter of those that are needed */
};

struct stored_data {
    const struct module_data_kind *kind;
    max_align_t data[];
};

void modules_init(struct modules *modules, struct notes *notes, module_classifier *classify)
{
    *modules = (struct modules){.notes = notes, .classify = classify};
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

static void module_free(struct module *module)
{
    size_t position = 0;
    for (struct stored_data *stored; (stored = id_map_next_pointer(&module->data, &position));) {
        if (stored->kind->close)
            stored->kind->close(stored->data);
        free(stored);
    }
    id_map_free(&module->data);
    elf_image_close(&module->elf);
    mapped_file_close(&module->bytes);
    close_fd(&module->fd);
    free(module);
}

void modules_free(struct modules *modules)
{
    size_t position = 0;
    for (struct module *module; (module = id_map_next_pointer(&modules->by_id, &position));)
        module_free(module);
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
    size_t position = 0;
    for (struct module *module; (module = id_map_next_pointer(&modules->by_id, &position));) {
        if (!module->is_needed)
            (void)VECTOR_PUSH(&unneeded, module);
        module->is_needed = false;
    }
    if (unneeded.count > SPARE_FILES + (modules->by_id.count - unneeded.count) / 4) {
        VECTOR_FOR_EACH (module, &unneeded)
            remove_module(modules, *module);
        id_map_free(&modules->opened_by_pid);
        position = 0;
        for (struct module *module; (module = id_map_next_pointer(&modules->by_id, &position));)
            charge(modules, module);
    }
    VECTOR_FREE(&unneeded);
}

static struct module *find_module(const struct modules *modules, struct file_identity identity)
{
    struct module *module = id_map_get_pointer(&modules->by_identity, hash_of(identity));
    return module && span_equals(SPAN_OF(module->identity), SPAN_OF(identity)) ? module : NULL;
}

/* Takes the descriptor. */
static struct module *add_module(struct modules *modules, struct file_identity identity, int fd)
{
    struct module *module = find_module(modules, identity);
    if (module || modules->last_id == UINT32_MAX || !(module = malloc(sizeof(*module)))) {
        close_fd(&fd);
        return module;
    }
    *module = (struct module){.id = ++modules->last_id, .identity = identity, .fd = fd};
    if (mapped_file_open(fd, &module->bytes) != 0 ||
        !id_map_put_pointer(&modules->by_id, module->id, module) ||
        !id_map_put_pointer(&modules->by_identity, hash_of(identity), module)) {
        remove_module(modules, module);
        return NULL;
    }
    module->is_elf = elf_image_open(module->bytes, &module->elf);
    static const struct module_kind ordinary;
    module->kind = module->is_elf && modules->classify ? modules->classify(&module->elf) : NULL;
    module->kind = module->kind ? module->kind : &ordinary;
    return module;
}

/* Every 64-bit process has the same vDSO as ours. */
static struct module *open_vdso(struct modules *modules, const struct mapping *mapping)
{
    struct file_identity identity = {0};
    const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!own || mapping->start <= UINT32_MAX)
        return NULL;
    struct module *known = find_module(modules, identity);
    if (known)
        return known;
    int fd = memfd_create("vdso", MFD_CLOEXEC);
    size_t size = own->e_shoff + (size_t)own->e_shnum * own->e_shentsize;
    if (file_write_all(fd, (struct span){(const char *)own, size}) != 0)
        close_fd(&fd);
    return add_module(modules, identity, fd);
}

static int open_through_mapping(const struct process *process, const struct mapping *mapping)
{
    struct stat status;
    char name[64];
    snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int fd = file_open_located(openat(process->directory, name, O_PATH | O_CLOEXEC));
    struct statfs system;
    /* An overlay may give a file one inode number in maps and another in stat. */
    if (fd >= 0 && fstat(fd, &status) == 0 &&
        (status.st_ino == mapping->inode ||
         (fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC)))
        return fd;
    close_fd(&fd);
    return -ENOENT;
}

/* For a process that has gone. A file that changed since may have taken the same inode number. */
static int open_by_path(const struct process *process, const struct mapping *mapping)
{
    struct stat status;
    bool has_root = process->root >= 0;
    int fd =
        has_root ? process_open_file(process, mapping->path) : file_open_regular(mapping->path);
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == mapping->inode &&
                   (has_root || status.st_dev == mapping->device) &&
                   nanoseconds_of(status.st_ctim) <= mapping->seen_at))
        return fd;
    close_fd(&fd);
    return -ESTALE;
}

struct module *modules_add_file(struct modules *modules, int fd)
{
    struct stat status;
    if (fd == -EMFILE || fd == -ENFILE)
        note(modules->notes, NOTE_OPEN_FILES,
             "some files were not read, so their frames have no names: too many "
             "open files; raise `ulimit -n`");
    if (fd < 0 || fstat(fd, &status) != 0) {
        close_fd(&fd);
        return NULL;
    }
    struct file_identity identity = {(int64_t)status.st_dev, (int64_t)status.st_ino, status.st_size,
                                     nanoseconds_of(status.st_mtim)};
    return add_module(modules, identity, fd);
}

/* Each file takes one of dotprof's descriptors and one of its mappings. */
static uint64_t most_files_each(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur / 2 < MOST_FILES_EACH ? limit.rlim_cur / 2 : MOST_FILES_EACH;
}

static struct module *open_file(struct modules *modules, const struct process *process,
                                const struct mapping *mapping)
{
    if (id_map_get(&modules->opened_by_pid, (uint64_t)process->pid) >= most_files_each()) {
        note_about(modules->notes, NOTE_FILE_QUOTA, process,
                   "only %llu of its files were read, so the others' frames have no names; the "
                   "limit is half of `ulimit -n`, up to %d",
                   (unsigned long long)most_files_each(), MOST_FILES_EACH);
        return NULL;
    }
    int fd = open_through_mapping(process, mapping);
    fd = fd >= 0 ? fd : open_by_path(process, mapping);
    if (fd >= 0 && mapped_file_is_too_large(fd))
        note(modules->notes, NOTE_FILE_REFUSED, "refused %s: %s", mapping->path,
             mapped_file_problem(-EFBIG));
    size_t known = modules->by_id.count;
    struct module *module = modules_add_file(modules, fd);
    if (module && modules->by_id.count > known) {
        module->opener = process->pid;
        charge(modules, module);
    }
    return module;
}

void module_note_change(const struct module *module, struct span path, struct notes *notes)
{
    struct stat status;
    if (module->identity.inode && fstat(module->fd, &status) == 0 &&
        ((size_t)status.st_size < module->bytes.size ||
         nanoseconds_of(status.st_mtim) != module->identity.modified_at))
        note(notes, NOTE_FILE_CHANGED,
             "%.*s was changed in place while it was being read, so its names may be missing or "
             "wrong; deploy by renaming a new file over it",
             SPAN_ARGS(path));
}

struct module *modules_open(struct modules *modules, const struct process *process,
                            struct mapping *mapping)
{
    if (!mapping->is_opened && strcmp(mapping->path, "[vdso]") == 0)
        mapping->module = open_vdso(modules, mapping);
    else if (!mapping->is_opened && mapping_is_file(mapping))
        mapping->module = open_file(modules, process, mapping);
    mapping->is_opened = true;
    return mapping->module;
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
