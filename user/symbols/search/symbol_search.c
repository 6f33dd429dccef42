#include "symbols/search/symbol_search.h"

#include "system/file.h"
#include "system/mapped_file.h"

#include <ctype.h>
#include <errno.h>

static bool try_bytes(const struct symbol_search *search, struct span bytes, const char *label,
                      struct notes *notes)
{
    SCOPED_BUFFER(problem);
    if (search->accept(bytes, &problem, search->context))
        return true;
    note(notes, NOTE_FILE_REFUSED, "refused %s: %s", label, buffer_text(&problem));
    return false;
}

/* Takes the descriptor, or the error from opening. */
static bool try_file(const struct symbol_search *search, int opened, const char *path,
                     struct notes *notes)
{
    SCOPED_FD fd = opened;
    if (fd == -ENOENT || fd == -ENOTDIR || fd == -EBADF)
        return false;
    struct span bytes = {0};
    int error = fd < 0 ? fd : mapped_file_open(fd, &bytes);
    if (error)
        note(notes, NOTE_FILE_REFUSED, "refused %s: %s", path, mapped_file_problem(error));
    bool accepted = !error && try_bytes(search, bytes, path, notes);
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
                   struct notes *notes)
{
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%s/%.*s", directory, SPAN_ARGS(name));
    int fd = name.size ? file_open_regular(buffer_text(&path)) : -ENOENT;
    /* In a store, the file's name is also a directory's. */
    return fd != -EINVAL && try_file(search, fd, buffer_text(&path), notes);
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
                      struct notes *notes)
{
    int (*const cases[][2])(int) = {{tolower, NULL}, {tolower, tolower}, {NULL, toupper}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_BUFFER(key);
        add_key(search, cases[i][0], cases[i][1], &key);
        if (try_in(search, directory, buffer_span(&key), notes))
            return true;
    }
    return false;
}

static bool try_server(const struct symbol_search *search, const char *url,
                       struct symbol_context *context)
{
    SCOPED_BUFFER(key);
    SCOPED_BUFFER(body);
    SCOPED_BUFFER(label);
    const char *cache = context->options->cache;
    add_key(search, tolower, NULL, &key);
    if (try_in(search, cache, buffer_span(&key), context->notes))
        return true;
    buffer_printf(&label, "the symbol server's %s", buffer_text(&key));
    if (key.failed ||
        !symbol_servers_fetch(&context->servers, url, buffer_text(&key), search->checksum, &body,
                              context->notes) ||
        !try_bytes(search, buffer_span(&body), buffer_text(&label), context->notes))
        return false;
    int error = symbol_cache_store(cache, buffer_text(&key), buffer_span(&body));
    if (error)
        note(context->notes, NOTE_SYMBOL_CACHE,
             "cannot write the symbol cache %s: %s; choose another with --symbol-cache", cache,
             strerror(-error));
    return !search->kept || try_in(search, cache, buffer_span(&key), context->notes);
}

static bool try_place(const struct symbol_search *search, const char *place,
                      struct symbol_context *context)
{
    if (symbol_path_is_url(place))
        return search->store_key && try_server(search, place, context);
    return (search->store_key && try_store(search, place, context->notes)) ||
           try_in(search, place, search->file_name, context->notes);
}

bool symbol_search_run(const struct symbol_search *search, struct symbol_context *context)
{
    SCOPED_BUFFER(path);
    /* The name comes from the image, and must not lead out of a directory. */
    if (!search->file_name.size || span_contains(search->file_name, "/") ||
        span_starts_with(search->file_name, ".."))
        return false;
    buffer_printf(&path, "%.*s%.*s", SPAN_ARGS(search->directory), SPAN_ARGS(search->file_name));
    if (search->directory.size && symbol_search_at(search, buffer_text(&path), context))
        return true;
    VECTOR_FOR_EACH (place, &context->options->paths)
        if (try_place(search, *place, context))
            return true;
    return false;
}

bool symbol_search_at(const struct symbol_search *search, const char *path,
                      struct symbol_context *context)
{
    return try_file(search, file_open_located(file_locate_in_root(search->root, path, 0)), path,
                    context->notes);
}

bool symbol_search_under(const struct symbol_search *search, const char *directory,
                         const char *place, struct symbol_context *context)
{
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%s/%s", directory, place);
    if (symbol_search_at(search, buffer_text(&path), context))
        return true;
    VECTOR_FOR_EACH (other, &context->options->paths)
        if (!symbol_path_is_url(*other) && try_in(search, *other, span_from(place), context->notes))
            return true;
    return false;
}
