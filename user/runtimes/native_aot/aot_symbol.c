#include "runtimes/native_aot/aot_symbol.h"

#include "runtimes/native_aot/aot_metadata.h"

#include <ctype.h>

#define ASYNC_VARIANT "<AsyncCallable>" /* the symbol of the method follows */

enum {
    MAX_ASSEMBLIES = 4096,
};

/* How much of a symbol an assembly's name takes, with the underscore after it; or 0. */
static size_t prefix_size(struct span symbol, struct span assembly)
{
    struct cursor rest = cursor_over(symbol), name = cursor_over(assembly);
    if (cursor_accept(&name, "System.Private.") && !cursor_accept(&rest, "S_P_"))
        return 0;
    while (cursor_left(&name)) {
        uint8_t letter = cursor_u8(&name);
        if (cursor_u8(&rest) != (isalnum(letter) ? letter : '_'))
            return 0;
    }
    return cursor_accept(&rest, "_") ? rest.at : 0;
}

static struct span without_assembly(const struct aot_image *image, struct span symbol,
                                    struct span *assembly)
{
    size_t longest = 0;
    for (uint32_t i = 0; i < MAX_ASSEMBLIES; i++) {
        struct span name = aot_metadata_assembly(image, i);
        if (!name.size)
            break;
        if (prefix_size(symbol, name) > longest) {
            longest = prefix_size(symbol, name);
            *assembly = name;
        }
    }
    return span_after(symbol, longest);
}

/* The "__" before the method. The compiler's own names have others: "d__7", "_g__Tax". */
static size_t find_separator(struct span text)
{
    int depth = 0;
    for (size_t i = text.size; i-- > 2;) {
        depth += (text.data[i] == '>') - (text.data[i] == '<');
        if (depth == 0 && span_starts_with(span_after(text, i - 1), "__") &&
            text.data[i - 2] != '_' && !isdigit((int)span_uint(text, i + 1, 1)) &&
            !span_ends_with(span_head(text, i - 1), "_g"))
            return i - 1;
    }
    return text.size;
}

/* Arguments, and nested types that the compiler made, stay as they are. */
static void add_owner(struct buffer *out, struct span owner)
{
    struct cursor words = cursor_over(owner);
    for (int next; (next = cursor_peek(&words)) >= 0 && next != '<';) {
        cursor_skip(&words, 1);
        if (next == '_' && isdigit(cursor_peek(&words)) && span_contains(owner, "<")) {
            cursor_decimal(&words); /* an arity */
            continue;
        }
        buffer_add_byte(out, next == '_' ? '.' : next);
        if (next == '_' && cursor_peek(&words) == '_')
            break;
    }
    buffer_add(out, cursor_rest(&words));
}

bool aot_symbol_is_async(struct span symbol)
{
    return span_contains(symbol, ASYNC_VARIANT);
}

void aot_symbol_add_csharp(const struct aot_image *image, struct span symbol, struct buffer *out,
                           struct span *assembly)
{
    *assembly = span_from("");
    if (span_contains(symbol, "_Module___<Resume>")) {
        buffer_add_text(out, "stub: IL_STUB_AsyncResume");
        return;
    }
    if (aot_symbol_is_async(symbol))
        symbol = span_after(symbol, span_find(symbol, ASYNC_VARIANT) + strlen(ASYNC_VARIANT));
    struct cursor stub = cursor_over(symbol);
    if (cursor_accept(&stub, "__")) {
        struct span kind = cursor_until(&stub, '_');
        buffer_printf(out, "stub: %.*s", SPAN_ARGS(kind));
        return;
    }
    struct span rest = without_assembly(image, symbol, assembly);
    if (span_starts_with(rest, "_Module___")) { /* the compiler's own methods are in <Module> */
        buffer_printf(out, "stub: %.*s", SPAN_ARGS(span_after(rest, strlen("_Module___"))));
        return;
    }
    size_t separator = find_separator(rest);
    if (!assembly->size || separator == rest.size) {
        buffer_add(out, symbol);
        return;
    }
    struct span method = span_after(rest, separator + 2);
    bool is_constructor = span_starts_with(method, "_ctor") || span_is(method, "_cctor");
    add_owner(out, span_head(rest, separator));
    buffer_printf(out, ".%s%.*s(...)", is_constructor ? "." : "",
                  SPAN_ARGS(span_after(method, is_constructor)));
}
