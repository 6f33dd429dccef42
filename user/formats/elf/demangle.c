#include "formats/elf/demangle.h"

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Fedora and SUSE */
#endif
#include <setjmp.h>

enum {
    MAX_MANGLED_SIZE = 4096,
    MAX_DEMANGLED_SIZE = 16384,
};

struct collector {
    struct buffer *out;
    size_t size;
    jmp_buf escape;
};

/* Each few bytes of a symbol can double its name, and libiberty has no way to be told to stop. */
static void collect(const char *piece, size_t size, void *context)
{
    struct collector *collector = context;
    collector->size += size;
    if (collector->size > MAX_DEMANGLED_SIZE)
        longjmp(collector->escape, 1);
    buffer_add(collector->out, (struct span){piece, size});
}

typedef int demangler(const char *, int, demangle_callbackref, void *);

static bool try_demangler(demangler *demangle, struct buffer *out, const char *symbol)
{
    struct collector collector = {.out = out};
    size_t start = out->size;
    if (setjmp(collector.escape) == 0) {
        if (demangle(symbol, DMGL_PARAMS | DMGL_ANSI, collect, &collector))
            return true;
    }
    buffer_truncate(out, start);
    return false;
}

void demangle_add(struct buffer *out, const char *symbol)
{
    /* Rust's older symbols are also valid C++ ones, so Rust goes first. */
    if (symbol[0] != '_' || strlen(symbol) > MAX_MANGLED_SIZE ||
        (!try_demangler(rust_demangle_callback, out, symbol) &&
         !try_demangler(cplus_demangle_v3_callback, out, symbol)))
        buffer_add_text(out, symbol);
}
