#include "symbols/assemblies/origins.h"

#include "base/compression.h"
#include "formats/assembly/deps_json.h"
#include "system/file.h"
#include "system/guarded_file.h"

#include <dirent.h>
#include <fcntl.h>

#define ENDING ".deps.json"
#define SHELF_LIFE (600 * SECOND) /* a new version can be deployed to the same directory */

enum {
    MAX_FILES = 64 * 1024,
    MAX_FILES_IN_A_PLACE = 8 * 1024,
    MAX_NAME_SIZE = 255,
    MAX_PLACES = 1024,
    MAX_ENTRIES = 64 * 1024, /* of a directory */
    MAX_MANIFESTS = 32,      /* in a directory */
};

struct search {
    struct job job;
    struct origins *all, found;
    struct symbol_context *context;
    struct buffer directory;
    int pid, root;
};

void origins_free(struct origins *origins)
{
    intern_free(&origins->files);
    id_map_free(&origins->by_file);
    id_map_free(&origins->places);
}

/* Without room for it, reports go by its name. */
void origins_add(struct origins *origins, struct span file, enum origin origin)
{
    if (file.size > MAX_NAME_SIZE || origin <= origins_find(origins, file))
        return;
    uint32_t id = intern_count(&origins->files) < MAX_FILES ? intern_add(&origins->files, file)
                                                            : intern_find(&origins->files, file);
    if (id)
        id_map_put(&origins->by_file, id, origin);
}

enum origin origins_find(const struct origins *origins, struct span file)
{
    return id_map_get(&origins->by_file, intern_find(&origins->files, file));
}

static void add_listed(void *origins, struct span file, bool is_project)
{
    if (intern_count(&((struct origins *)origins)->files) < MAX_FILES_IN_A_PLACE)
        origins_add(origins, file, is_project ? ORIGIN_PROJECT : ORIGIN_PACKAGE);
}

static void move_found(struct origins *all, struct origins *found)
{
    for (uint32_t id = 1; id <= intern_count(&found->files); id++)
        origins_add(all, intern_get(&found->files, id), id_map_get(&found->by_file, id));
    origins_free(found);
}

static bool is_due(struct origins *origins, uint64_t place)
{
    int64_t now = clock_now(), last = (int64_t)id_map_get(&origins->places, place);
    if (last && now - last < SHELF_LIFE)
        return false;
    if (origins->places.count == MAX_PLACES)
        id_map_free(&origins->places);
    return id_map_put(&origins->places, place, (uint64_t)now);
}

/* Of the kind O_PATH; negative if it is on a remote file system, which is not asked. */
static int locate(const struct search *search, const char *name)
{
    SCOPED_BUFFER(path);
    struct located_file file;
    buffer_printf(&path, "%s%s", buffer_text(&search->directory), name);
    int error = guarded_locate((struct guard){.pid = search->pid}, search->root, buffer_text(&path),
                               0, &file);
    if (error || file.is_remote)
        close_fd(&file.fd);
    return file.fd;
}

static void read_manifest(struct search *search, const char *name)
{
    SCOPED_BUFFER(bytes);
    SCOPED_FD fd = file_open_located(locate(search, name));
    if (fd >= 0 && file_read_at(fd, 0, MAX_DEPS_JSON_SIZE, &bytes) == 0)
        deps_json_read(buffer_span(&bytes), add_listed, &search->found);
}

static void run(struct job *job)
{
    struct search *search = (struct search *)job;
    SCOPED_FD place = locate(search, ".");
    DIR *directory = place >= 0 ? opendir(fd_path(place).text) : NULL;
    if (!directory)
        return;
    const struct dirent *entry;
    for (int entries = 0, manifests = 0;
         entries < MAX_ENTRIES && manifests < MAX_MANIFESTS && (entry = readdir(directory));
         entries++) {
        if (span_ends_with(span_from(entry->d_name), ENDING)) {
            read_manifest(search, entry->d_name);
            manifests++;
        }
    }
    closedir(directory);
}

static void finish(struct job *job)
{
    struct search *search = (struct search *)job;
    move_found(search->all, &search->found);
    search->context->local_jobs--;
    close_fd(&search->root);
    buffer_free(&search->directory);
    free(search);
}

void origins_search(struct origins *origins, struct process *process, struct span directory,
                    struct symbol_context *context)
{
    static const struct job_kind kind = {run, finish, 2, 1, false};
    struct search *search =
        directory.size && is_due(origins, hash_bytes(directory) ^ process->root_id)
            ? malloc(sizeof(*search))
            : NULL;
    if (!search)
        return;
    *search = (struct search){.job = {&kind, (uint64_t)process->pid, NULL},
                              .all = origins,
                              .context = context,
                              .pid = process->pid,
                              .root = process->root >= 0 ? fcntl(process->root, F_DUPFD_CLOEXEC, 0)
                                                         : open("/", O_PATH | O_CLOEXEC)};
    buffer_add(&search->directory, directory);
    context->local_jobs++;
    workers_submit(context->modules->workers, &search->job);
}

void origins_read_bundle(struct origins *origins, const struct module *host,
                         const struct bundle *bundle)
{
    if (!is_due(origins, host->id))
        return;
    VECTOR_FOR_EACH (member, &bundle->files) {
        if (!span_ends_with(member->path, ENDING) || member->size > MAX_DEPS_JSON_SIZE)
            continue;
        SCOPED_BUFFER(inflated);
        struct origins found = {0};
        if (member->is_compressed)
            inflate_add(&inflated, member->stored, member->size);
        deps_json_read(member->is_compressed ? buffer_span(&inflated) : member->stored, add_listed,
                       &found);
        move_found(origins, &found);
        return;
    }
}
