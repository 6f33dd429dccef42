#include "native/demangle.h"

#include <libiberty/demangle.h>

enum {
    MAX_MANGLED_SIZE = 4096,
    MAX_DEMANGLED_SIZE = 16384,
};

static void collect(const char *piece, size_t size, void *context)
{
    struct buffer *name = context;
    name->failed |= name->size + size > MAX_DEMANGLED_SIZE;
    buffer_add(name, (struct span){piece, size});
}

typedef int demangler(const char *, int, demangle_callbackref, void *);

static bool try_demangler(demangler *demangle, struct buffer *out, const char *symbol)
{
    SCOPED_BUFFER(name);
    if (!demangle(symbol, DMGL_PARAMS | DMGL_ANSI, collect, &name) || name.failed)
        return false;
    buffer_add(out, buffer_span(&name));
    return true;
}

void demangle_add(struct buffer *out, const char *symbol)
{
    /* Rust's older symbols are also valid C++ ones, so Rust goes first. */
    if (symbol[0] != '_' || strlen(symbol) > MAX_MANGLED_SIZE ||
        (!try_demangler(rust_demangle_callback, out, symbol) &&
         !try_demangler(cplus_demangle_v3_callback, out, symbol)))
        buffer_add_text(out, symbol);
}
