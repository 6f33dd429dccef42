#include "symbols/symbol_search.h"

#include "base/file.h"
#include "base/mapped_file.h"

#include <errno.h>

/* Takes the descriptor, or the error from opening. */
static bool try_file(const struct symbol_search *search, int opened, const char *path,
                     struct notes *notes)
{
    SCOPED_FD fd = opened;
    SCOPED_BUFFER(problem);
    if (fd == -ENOENT || fd == -ENOTDIR || fd == -EBADF)
        return false;
    struct span bytes = {0};
    int error = fd < 0 ? fd : mapped_file_open(fd, &bytes);
    if (error)
        buffer_add_text(&problem,
                        error == -EINVAL ? "it is empty, or not a regular file" : strerror(-error));
    bool accepted = !error && search->accept(bytes, &problem, search->context);
    mapped_file_close(&bytes);
    if (!accepted)
        note(notes, "refused %s: %s", path, buffer_text(&problem));
    return accepted;
}

bool symbol_search_run(const struct symbol_search *search, struct symbol_context *context)
{
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%.*s%.*s", SPAN_ARGS(search->directory), SPAN_ARGS(search->file_name));
    if (try_file(search, process_open_file(search->process, buffer_text(&path)), buffer_text(&path),
                 context->notes))
        return true;
    VECTOR_FOR_EACH (directory, &context->options->paths) {
        buffer_truncate(&path, 0);
        buffer_printf(&path, "%s/%.*s", *directory, SPAN_ARGS(search->file_name));
        if (try_file(search, file_open_regular(buffer_text(&path)), buffer_text(&path),
                     context->notes))
            return true;
    }
    return false;
}
