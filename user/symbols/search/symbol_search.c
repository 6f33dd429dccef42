#include "symbols/search/symbol_search.h"

#include "system/file.h"
#include "system/guarded_file.h"
#include "system/mapped_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

bool symbol_places_init(struct symbol_places *places, const char *const *paths, size_t count,
                        const char *cache)
{
    *places = (struct symbol_places){.cache = strdup(cache ? cache : "")};
    if (!places->cache || !VECTOR_RESERVE(&places->all, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct symbol_place place = {strdup(paths[i]), {.lock = PTHREAD_MUTEX_INITIALIZER}};
        if (!place.path)
            return false;
        places->all.items[places->all.count++] = place;
    }
    return true;
}

void symbol_places_free(struct symbol_places *places)
{
    VECTOR_FOR_EACH (place, &places->all)
        free(place->path);
    VECTOR_FREE(&places->all);
    free(places->cache);
    places->cache = NULL;
}

static bool try_bytes(const struct symbol_search *search, struct span bytes, const char *label,
                      struct notes *notes)
{
    SCOPED_BUFFER(problem);
    if (search->accept(bytes, &problem, search->context))
        return true;
    note(notes, NOTE_FILE_REFUSED, "refused %s: %s", label, buffer_text(&problem));
    return false;
}

/* A descriptor, or a negative errno. */
static int open_candidate(struct finder *finder, int root, const char *path)
{
    bool is_own = root == AT_FDCWD;
    int pid = is_own ? 0 : finder->pid;
    struct guard guard = guard_patiently(pid, (uint64_t)pid << 32); /* which no device has */
    guard.patience.longest *= finder->is_patient;
    struct located_file file;
    int error = guarded_locate(guard, root, path, 0, &file);
    int fd = error ? error : guarded_open(guard, &file);
    close_fd(&file.fd);
    finder->is_unfinished |= error_is_passing(fd);
    return fd;
}

/* Takes the descriptor, or the error from opening. */
static bool try_file(const struct symbol_search *search, int opened, const char *path,
                     struct finder *finder)
{
    SCOPED_FD fd = opened;
    if (fd == -ENOENT || fd == -ENOTDIR || fd == -EBADF ||
        (error_is_passing(fd) && !finder->is_patient))
        return false;
    struct span bytes = {0};
    int error = fd < 0 ? fd : mapped_file_open(fd, &bytes);
    if (error == -ETIMEDOUT)
        note(&finder->notes, NOTE_NO_ANSWER,
             "cannot look for %s: its file system does not answer; check that mount", path);
    else if (error)
        note(&finder->notes, NOTE_FILE_REFUSED, "refused %s: %s", path, mapped_file_problem(error));
    bool accepted = !error && try_bytes(search, bytes, path, &finder->notes);
    if (accepted && search->kept) {
        *search->kept = bytes;
        *search->kept_fd = fd;
        fd = -1; // NOLINT(clang-analyzer-deadcode.DeadStores): its clean-up reads it
    } else {
        mapped_file_close(&bytes);
    }
    return accepted;
}

static bool try_in(const struct symbol_search *search, const char *directory, struct span name,
                   struct finder *finder)
{
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%s/%.*s", directory, SPAN_ARGS(name));
    int fd = name.size ? open_candidate(finder, AT_FDCWD, buffer_text(&path)) : -ENOENT;
    /* In a store, the file's name is also a directory's. */
    return fd != -EINVAL && try_file(search, fd, buffer_text(&path), finder);
}

static void add_in_case(struct buffer *out, struct span text, int (*change)(int))
{
    for (size_t i = 0; i < text.size; i++)
        buffer_add_byte(out, change ? change((unsigned char)text.data[i]) : text.data[i]);
}

static void add_key(const struct symbol_search *search, int (*name_case)(int), int (*key_case)(int),
                    struct buffer *out)
{
    add_in_case(out, search->file_name, name_case);
    buffer_add_byte(out, '/');
    add_in_case(out, span_from(search->store_key), key_case);
    buffer_add_byte(out, '/');
    add_in_case(out, search->file_name, name_case);
}

/* Stores differ in letter case: the protocol's, all lower, and symstore's. */
static bool try_store(const struct symbol_search *search, const char *directory,
                      struct finder *finder)
{
    int (*const cases[][2])(int) = {{tolower, NULL}, {tolower, tolower}, {NULL, toupper}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_BUFFER(key);
        add_key(search, cases[i][0], cases[i][1], &key);
        if (try_in(search, directory, buffer_span(&key), finder))
            return true;
    }
    return false;
}

static bool try_server(const struct symbol_search *search, struct symbol_place *place,
                       struct finder *finder)
{
    SCOPED_BUFFER(key);
    SCOPED_BUFFER(body);
    SCOPED_BUFFER(label);
    const char *cache = finder->places->cache;
    add_key(search, tolower, NULL, &key);
    if (try_in(search, cache, buffer_span(&key), finder))
        return true;
    struct download wanted = {place->path, buffer_text(&key), search->checksum};
    enum download_result result =
        key.failed || !finder->is_patient
            ? DOWNLOAD_FAILED
            : symbol_server_fetch(&place->server, wanted, &body, &finder->notes);
    finder->is_unfinished |= result == DOWNLOAD_FAILED;
    buffer_printf(&label, "the symbol server's %s", buffer_text(&key));
    if (result != DOWNLOAD_DONE ||
        !try_bytes(search, buffer_span(&body), buffer_text(&label), &finder->notes))
        return false;
    int error = symbol_cache_store(cache, buffer_text(&key), buffer_span(&body));
    if (error)
        note(&finder->notes, NOTE_SYMBOL_CACHE,
             "cannot write the symbol cache %s: %s; choose another with --symbol-cache", cache,
             strerror(-error));
    return !search->kept || try_in(search, cache, buffer_span(&key), finder);
}

static bool try_place(const struct symbol_search *search, struct symbol_place *place,
                      struct finder *finder)
{
    if (symbol_path_is_url(place->path))
        return search->store_key && try_server(search, place, finder);
    return (search->store_key && try_store(search, place->path, finder)) ||
           try_in(search, place->path, search->file_name, finder);
}

bool symbol_search_run(const struct symbol_search *search, struct finder *finder)
{
    SCOPED_BUFFER(path);
    /* The name comes from the image, and must not lead out of a directory. */
    if (!search->file_name.size || span_contains(search->file_name, "/") ||
        span_starts_with(search->file_name, ".."))
        return false;
    buffer_printf(&path, "%.*s%.*s", SPAN_ARGS(search->directory), SPAN_ARGS(search->file_name));
    finder->was_beside =
        search->directory.size && symbol_search_at(search, buffer_text(&path), finder);
    if (finder->was_beside)
        return true;
    VECTOR_FOR_EACH (place, &finder->places->all)
        if (try_place(search, place, finder))
            return true;
    return false;
}

bool symbol_search_at(const struct symbol_search *search, const char *path, struct finder *finder)
{
    return try_file(search, open_candidate(finder, finder->root, path), path, finder);
}

bool symbol_search_under(const struct symbol_search *search, const char *directory,
                         const char *place, struct finder *finder)
{
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%s/%s", directory, place);
    if (symbol_search_at(search, buffer_text(&path), finder))
        return true;
    VECTOR_FOR_EACH (other, &finder->places->all)
        if (!symbol_path_is_url(other->path) &&
            try_in(search, other->path, span_from(place), finder))
            return true;
    return false;
}
