#include "runtimes/mono/mono_name.h"

#include "formats/csharp/method_name.h"
#include "formats/csharp/type_name.h"

static const struct {
    const char *mono, *full;
} primitives[] = {
    {"bool", "System.Boolean"},
    {"char", "System.Char"},
    {"sbyte", "System.SByte"},
    {"byte", "System.Byte"},
    {"int16", "System.Int16"},
    {"uint16", "System.UInt16"},
    {"int", "System.Int32"},
    {"uint", "System.UInt32"},
    {"long", "System.Int64"},
    {"ulong", "System.UInt64"},
    {"single", "System.Single"},
    {"double", "System.Double"},
    {"intptr", "System.IntPtr"},
    {"uintptr", "System.UIntPtr"},
    {"string", "System.String"},
    {"object", "System.Object"},
    {"typedbyref", "System.TypedReference"},
};

static struct span full_name_of(struct span word)
{
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (span_is(word, primitives[i].mono))
            return span_from(primitives[i].full);
    /* In shared code, Mono calls the parameter T "T_REF". */
    return span_ends_with(word, "_REF") && !span_contains(word, ".") ? span_from("System.__Canon")
                                                                     : word;
}

/* One type or several, in words that type_read knows. */
static void add_types(struct buffer *out, struct span text)
{
    size_t start = 0;
    for (size_t i = 0; i <= text.size; i++) {
        if (i < text.size && !strchr("<>,[]()&* ", text.data[i]))
            continue;
        struct span word = span_slice(text, start, i - start);
        bool is_in_made_name = start > 1 && strchr("/<", text.data[start - 2]);
        buffer_add(out, is_in_made_name && text.data[start - 1] == '<' ? word : full_name_of(word));
        buffer_add(out, span_slice(text, i, 1));
        start = i + 1;
    }
}

/* The offset of the last `wanted` that no angle brackets enclose; or text.size. */
static size_t find_last_outside(struct span text, char wanted)
{
    int depth = 0;
    for (size_t i = text.size; i-- > 0;) {
        depth += (text.data[i] == '>') - (text.data[i] == '<');
        if (depth == 0 && text.data[i] == wanted)
            return i;
    }
    return text.size;
}

struct mono_method {
    struct span wrapper, result, owner, name, arguments, parameters;
};

static bool split(struct span text, struct mono_method *method)
{
    struct cursor cursor = cursor_over(text);
    if (cursor_accept(&cursor, "(wrapper "))
        method->wrapper = cursor_until(&cursor, ')');
    cursor_skip_blanks(&cursor);
    method->owner = cursor_until(&cursor, ':');
    size_t blank = find_last_outside(method->owner, ' ');
    if (blank < method->owner.size) {
        method->result = span_head(method->owner, blank);
        method->owner = span_after(method->owner, blank + 1);
    }
    struct span rest = cursor_rest(&cursor);
    method->name = span_head(rest, span_find(rest, " ("));
    method->parameters = span_after(rest, method->name.size + 1);
    size_t opener = span_ends_with(method->name, ">") ? find_last_outside(method->name, '<') : 0;
    if (opener > 0 && opener < method->name.size) {
        method->arguments = span_slice(method->name, opener + 1, method->name.size - opener - 2);
        method->name = span_head(method->name, opener);
    }
    return method->owner.size && method->name.size && span_ends_with(method->parameters, ")");
}

/* Mono calls the code of an AOT image that reference types share by its generic definition. */
static void add_missing_arguments(struct buffer *out, struct span owner)
{
    uint64_t count = 0;
    for (struct cursor text = cursor_over(owner); cursor_left(&text);) {
        cursor_until(&text, '`');
        count += cursor_decimal(&text);
    }
    if (!count || count > MAX_TYPE_LIST || span_ends_with(owner, ">") || span_ends_with(owner, "]"))
        return;
    for (uint64_t i = 0; i < count; i++)
        buffer_printf(out, "%cSystem.__Canon", i ? ',' : '<');
    buffer_add_byte(out, '>');
}

static void add_common_style(struct buffer *out, const struct mono_method *method, bool is_dynamic)
{
    buffer_add_text(out, span_is(method->result, "bool") ? "System.Boolean " : "");
    add_types(out, is_dynamic ? span_from("dynamicClass") : method->owner);
    if (!is_dynamic)
        add_missing_arguments(out, method->owner);
    /* Only its result tells an iterator from an async method. Escaped, it is taken for neither. */
    bool is_unsure = !method->result.size && span_is(method->name, "MoveNext");
    buffer_printf(out, "::%s%.*s", is_unsure ? "\\" : "", SPAN_ARGS(method->name));
    if (method->arguments.size) {
        buffer_add_byte(out, '[');
        add_types(out, method->arguments);
        buffer_add_byte(out, ']');
    }
    add_types(out, method->parameters);
}

static bool is_trampoline(struct span text)
{
    return span_is(text, "(null)") ||
           (!span_contains(text, ":") &&
            (span_contains(text, "_trampoline") || span_starts_with(text, "delegate_") ||
             span_contains(text, "throw_") || span_is(text, "call_filter") ||
             span_is(text, "restore_context")));
}

void mono_name_add_method(struct buffer *csharp, struct span text)
{
    struct mono_method method = {0};
    if (is_trampoline(text)) {
        buffer_printf(csharp, "stub: %.*s",
                      SPAN_ARGS(span_is(text, "(null)") ? span_from("trampoline") : text));
        return;
    }
    if (!split(text, &method)) {
        buffer_add(csharp, text);
        return;
    }
    SCOPED_BUFFER(common);
    struct method_name name;
    bool is_dynamic = span_is(method.wrapper, "dynamic-method");
    add_common_style(&common, &method, is_dynamic);
    method_name_read(buffer_span(&common), &name);
    if (method.wrapper.size && !is_dynamic)
        buffer_printf(csharp, "stub: %.*s ", SPAN_ARGS(method.wrapper));
    buffer_add(csharp, buffer_span(&name.csharp));
    buffer_free(&name.csharp);
}

void mono_name_add_type(struct buffer *csharp, struct span text)
{
    SCOPED_BUFFER(common);
    add_types(&common, text);
    type_name_add_csharp(csharp, buffer_span(&common));
}
