#include "formats/csharp/type_name.h"

enum {
    MAX_TYPE_DEPTH = 64,
};

static const struct {
    const char *csharp, *reflection, *il;
} keywords[] = {
    {"void", "System.Void", "void"},
    {"bool", "System.Boolean", "bool"},
    {"char", "System.Char", "char"},
    {"sbyte", "System.SByte", "int8"},
    {"byte", "System.Byte", "uint8"},
    {"short", "System.Int16", "int16"},
    {"ushort", "System.UInt16", "uint16"},
    {"int", "System.Int32", "int32"},
    {"uint", "System.UInt32", "uint32"},
    {"long", "System.Int64", "int64"},
    {"ulong", "System.UInt64", "uint64"},
    {"float", "System.Single", "float32"},
    {"double", "System.Double", "float64"},
    {"nint", "System.IntPtr", "native int"},
    {"nuint", "System.UIntPtr", "native uint"},
    {"string", "System.String", "string"},
    {"object", "System.Object", "object"},
    {"decimal", "System.Decimal", "decimal"},
    {"__Canon", "System.__Canon", "__Canon"},
    {"System.TypedReference", "refany", "typedref"},
};

void name_add_unescaped(struct buffer *out, struct span name)
{
    for (size_t at; (at = span_find(name, "\\")) < name.size; name = span_after(name, at + 2)) {
        buffer_add(out, span_head(name, at));
        buffer_add(out, span_head(span_after(name, at + 1), 1));
    }
    buffer_add(out, name);
}

void name_add_escaped(struct buffer *out, struct span name)
{
    static const bool special[256] = {
        ['\\'] = true, [','] = true, ['['] = true, [']'] = true, ['('] = true, [')'] = true,
        ['+'] = true,  ['/'] = true, ['&'] = true, ['*'] = true, [' '] = true, [':'] = true};
    /* type_read takes all that is within a made name's brackets as it is. */
    size_t plain = 0,
           made = span_starts_with(name, "<") ? span_find_last(name, '>') % name.size : 0;
    for (size_t i = 0; i < name.size; i++) {
        if (special[(uint8_t)name.data[i]] && (i >= made || name.data[i] == '\\')) {
            buffer_add(out, span_slice(name, plain, i - plain));
            buffer_add_byte(out, '\\');
            plain = i;
        }
    }
    buffer_add(out, span_after(name, plain));
}

void type_list_end_item(struct type_list *list)
{
    list->ends[list->count++] = (uint32_t)list->text.size;
    buffer_add_text(&list->text, ", ");
    list->text.failed |= list->text.size > MAX_NAME_SIZE;
}

struct span type_list_range(const struct type_list *list, size_t first, size_t last)
{
    if (first >= last || last > list->count)
        return span_from("");
    size_t start = first ? list->ends[first - 1] + strlen(", ") : 0;
    return span_slice(buffer_span(&list->text), start, list->ends[last - 1] - start);
}

static bool blank_starts_suffix(struct span rest)
{
    return span_starts_with(rest, " /*") || span_starts_with(rest, " (") ||
           span_starts_with(rest, " *(") || span_starts_with(rest, " modreq(") ||
           span_starts_with(rest, " modopt(");
}

/* Compiler-made names hold angle brackets of their own, but only where a name starts. */
static struct span read_part(struct type_reader *reader)
{
    struct span rest = cursor_rest(&reader->text);
    size_t size = 0;
    for (int open = 0; size < rest.size; size++) {
        char next = rest.data[size];
        if (next == '\\')
            size++;
        else if (next == '<' && (open || size == 0 || rest.data[size - 1] == '.'))
            open++;
        else if (open)
            open -= next == '>';
        else if (next == ' '
                     ? reader->blank_ends_name || blank_starts_suffix(span_after(rest, size))
                     : strchr(",[]()<>+/&*", next) != NULL)
            break;
    }
    if (size == 0)
        reader->text.failed = true;
    struct span part = cursor_take(&reader->text, size);
    bool quoted = part.size > 2 && part.data[0] == '\'' && span_ends_with(part, "'");
    return quoted ? span_slice(part, 1, part.size - 2) : part;
}

static bool array_is_next(const struct cursor *text)
{
    int inside = (int)span_uint(cursor_rest(text), 1, 1);
    return cursor_peek(text) == '[' && inside && strchr("],*.0123456789", inside);
}

void type_read_list(struct type_reader *reader, const char *closer, struct type_list *list)
{
    list->text = (struct buffer){0};
    list->count = 0;
    if (cursor_accept(&reader->text, closer))
        return;
    bool blank_ends_name = reader->blank_ends_name;
    reader->blank_ends_name = false;
    do {
        cursor_skip_blanks(&reader->text);
        type_read(reader, &list->text);
        type_list_end_item(list);
        reader->text.failed |= list->text.failed;
    } while (list->count < MAX_TYPE_LIST && cursor_accept(&reader->text, ","));
    reader->blank_ends_name = blank_ends_name;
    if (!cursor_accept(&reader->text, closer))
        reader->text.failed = true;
}

void type_read_named(struct type_reader *reader, struct named_type *type)
{
    struct cursor *text = &reader->text;
    type->part_count = 0;
    do
        type->parts[type->part_count++] = read_part(reader);
    while (type->part_count < MAX_NESTED_TYPES &&
           (cursor_accept(text, "+") || cursor_accept(text, "/")));
    if (cursor_accept(text, " /*"))
        cursor_until(text, '/');

    type->arguments.text = (struct buffer){0};
    type->arguments.count = 0;
    if (cursor_accept(text, "<"))
        type_read_list(reader, ">", &type->arguments);
    else if (!array_is_next(text) && cursor_accept(text, "["))
        type_read_list(reader, "]", &type->arguments);
}

/* Cuts "`2" off a part and returns 2. */
static size_t take_arity(struct span *part)
{
    size_t mark = span_find_last(*part, '`');
    struct cursor digits = cursor_over(span_after(*part, mark + 1));
    size_t arity = cursor_decimal(&digits);
    if (digits.failed || cursor_left(&digits) || arity > MAX_TYPE_LIST)
        return 0;
    *part = span_head(*part, mark);
    return arity;
}

size_t named_type_add(struct buffer *out, const struct named_type *type, size_t part_count)
{
    size_t used = 0;
    for (size_t i = 0; i < part_count; i++) {
        struct span part = type->parts[i];
        size_t left = type->arguments.count - used, arity = left ? take_arity(&part) : 0;
        /* Some names leave out the enclosing types but keep their arguments. */
        if (arity > left || i + 1 == type->part_count)
            arity = left;
        if (i > 0)
            buffer_add_byte(out, '.');
        name_add_unescaped(out, part);
        if (arity)
            buffer_printf(out, "<%.*s>",
                          SPAN_ARGS(type_list_range(&type->arguments, used, used + arity)));
        used += arity;
    }
    return used;
}

static const char *keyword_of(const struct named_type *type)
{
    for (size_t i = 0; type->part_count == 1 && i < COUNT_OF(keywords); i++)
        if (span_is(type->parts[0], keywords[i].reflection) ||
            span_is(type->parts[0], keywords[i].il))
            return keywords[i].csharp;
    return NULL;
}

static void read_named(struct type_reader *reader, struct buffer *out)
{
    struct cursor *text = &reader->text;
    if (!cursor_accept(text, "class "))
        cursor_accept(text, "valuetype ");
    if (cursor_accept(text, "["))
        cursor_until(text, ']');
    struct named_type type;
    type_read_named(reader, &type);
    const char *keyword = keyword_of(&type);
    if (keyword)
        buffer_add_text(out, keyword);
    else if (type.part_count == 1 && type.arguments.count == 1 &&
             span_is(type.parts[0], "System.Nullable`1"))
        buffer_printf(out, "%.*s?", SPAN_ARGS(type_list_range(&type.arguments, 0, 1)));
    else
        named_type_add(out, &type, type.part_count);
    buffer_free(&type.arguments.text);
}

static void read_variable(struct type_reader *reader, struct buffer *out)
{
    bool of_method = cursor_accept(&reader->text, "!");
    size_t index = cursor_decimal(&reader->text);
    const struct type_list *known = of_method ? NULL : reader->class_arguments;
    if (known && index < known->count)
        buffer_add(out, type_list_range(known, index, index + 1));
    else
        buffer_printf(out, "%s%zu", of_method ? "!!" : "!", index);
}

static void skip_calling_convention(struct cursor *text)
{
    static const char *const words[] = {"instance ", "explicit ", "unmanaged ", "cdecl ",
                                        "stdcall ",  "thiscall ", "fastcall ",  "vararg "};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        cursor_accept(text, words[i]);
}

static void skip_modifier(struct type_reader *reader)
{
    SCOPED_BUFFER(ignored);
    type_read(reader, &ignored);
    if (!cursor_accept(&reader->text, ")"))
        reader->text.failed = true;
}

/* Puts text around what a buffer holds. */
static void wrap(struct buffer *inner, const char *before, struct span middle, const char *after)
{
    struct buffer wrapped = {.failed = inner->failed};
    buffer_printf(&wrapped, "%s%.*s%s%s", before, SPAN_ARGS(middle), buffer_text(inner), after);
    buffer_free(inner);
    *inner = wrapped;
}

static void read_function_pointer(struct type_reader *reader, struct buffer *result)
{
    struct type_list parameters;
    type_read_list(reader, ")", &parameters);
    wrap(result, "delegate*<", buffer_span(&parameters.text), ">");
    buffer_free(&parameters.text);
}

/* C# writes the outermost array's brackets first, the runtime last. */
static void read_arrays(struct cursor *text, struct buffer *type)
{
    SCOPED_BUFFER(ranks);
    for (int count = 0; count < MAX_TYPE_DEPTH && array_is_next(text); count++) {
        SCOPED_BUFFER(rank);
        struct span bounds = cursor_until(text, ']');
        for (size_t i = 0; i < bounds.size; i++)
            if (bounds.data[i] == ',')
                buffer_add_byte(&rank, ',');
        buffer_add_byte(&rank, ']');
        wrap(&ranks, "[", buffer_span(&rank), "");
        ranks.failed |= rank.failed;
    }
    buffer_add(type, buffer_span(&ranks));
    type->failed |= ranks.failed;
}

static bool read_suffix(struct type_reader *reader, struct buffer *type)
{
    struct cursor *text = &reader->text;
    if (array_is_next(text))
        read_arrays(text, type);
    else if (cursor_accept(text, "*"))
        buffer_add_byte(type, '*');
    else if (cursor_accept(text, "&"))
        wrap(type, "ref ", span_from(""), "");
    else if (cursor_accept(text, " modreq(") || cursor_accept(text, " modopt("))
        skip_modifier(reader);
    else if (cursor_accept(text, " *(") || cursor_accept(text, " ("))
        read_function_pointer(reader, type);
    else
        return false;
    return true;
}

void type_read(struct type_reader *reader, struct buffer *out)
{
    SCOPED_BUFFER(type);
    if (reader->depth >= MAX_TYPE_DEPTH)
        reader->text.failed = true;
    if (reader->text.failed)
        return;
    reader->depth++;
    while (cursor_accept(&reader->text, "method "))
        skip_calling_convention(&reader->text);
    if (cursor_accept(&reader->text, "!"))
        read_variable(reader, &type);
    else
        read_named(reader, &type);
    for (int suffixes = 0;
         suffixes < MAX_TYPE_DEPTH && type.size <= MAX_NAME_SIZE && read_suffix(reader, &type);)
        suffixes++;
    reader->depth--;
    reader->text.failed |= type.failed || type.size > MAX_NAME_SIZE;
    buffer_add(out, buffer_span(&type));
}

void type_name_add_csharp(struct buffer *out, struct span name)
{
    SCOPED_BUFFER(csharp);
    struct type_reader reader = {.text = cursor_over(name)};
    type_read(&reader, &csharp);
    buffer_add(out, reader.text.failed || cursor_left(&reader.text) ? name : buffer_span(&csharp));
}
