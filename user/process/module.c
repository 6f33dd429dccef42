#include "process/module.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/mapped_file.h"
#include "mono/mono_aot.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static void module_free(struct module *module)
{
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
    intern_free(&modules->identities);
    intern_free(&modules->paths);
}

void modules_sweep(struct modules *modules)
{
    for (uint32_t id = 1; id <= intern_count(&modules->identities); id++) {
        struct module *module = id_map_get_pointer(&modules->by_id, id);
        if (module && module->is_needed) {
            module->is_needed = false;
        } else if (module) {
            id_map_remove(&modules->by_id, id);
            module_free(module);
        }
    }
}

/* Takes the descriptor. */
static struct module *add_module(struct modules *modules, struct span identity, int fd)
{
    uint32_t id = intern_add(&modules->identities, identity);
    struct module *module = id ? id_map_get_pointer(&modules->by_id, id) : NULL;
    if (module || !id || !(module = malloc(sizeof(*module)))) {
        close_fd(&fd);
        return module;
    }
    *module = (struct module){.id = id, .fd = fd};
    if (mapped_file_open(fd, &module->bytes) != 0 ||
        !id_map_put_pointer(&modules->by_id, id, module)) {
        module_free(module);
        return NULL;
    }
    module->is_elf = elf_image_open(module->bytes, &module->elf);
    module->runtime = module->is_elf ? runtime_kind_of(&module->elf) : RUNTIME_NONE;
    module->is_mono_aot = module->is_elf && mono_aot_is_image(&module->elf);
    return module;
}

/* Every 64-bit process has the same vDSO as ours. */
static struct module *open_vdso(struct modules *modules, const struct mapping *mapping)
{
    struct span identity = span_from(mapping->path);
    const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!own || mapping->start <= UINT32_MAX)
        return NULL;
    if (id_map_get(&modules->by_id, intern_find(&modules->identities, identity)))
        return add_module(modules, identity, -1);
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
        note(modules->notes, "some files were not read, so their frames have no names: too many "
                             "open files; raise `ulimit -n`");
    if (fd < 0 || fstat(fd, &status) != 0) {
        close_fd(&fd);
        return NULL;
    }
    int64_t identity[] = {(int64_t)status.st_dev, (int64_t)status.st_ino, status.st_size,
                          nanoseconds_of(status.st_mtim)};
    return add_module(modules, SPAN_OF(identity), fd);
}

static struct module *open_file(struct modules *modules, const struct process *process,
                                const struct mapping *mapping)
{
    int fd = open_through_mapping(process, mapping);
    return modules_add_file(modules, fd >= 0 ? fd : open_by_path(process, mapping));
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
