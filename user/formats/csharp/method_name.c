#include "formats/csharp/method_name.h"

#include "formats/csharp/source_name.h"

/* Where the bracket that closes text opens; text.size if nowhere. */
static size_t find_opener(struct span text, char opener, char closer)
{
    int open = 0;
    for (size_t i = text.size; i-- > 0;) {
        bool escaped = i > 0 && text.data[i - 1] == '\\';
        open += escaped ? 0 : (text.data[i] == closer) - (text.data[i] == opener);
        if (open <= 0)
            return open == 0 && i + 1 < text.size ? i : text.size;
    }
    return text.size;
}

/* From what a perf map calls a stub, the kind that its instructions would give; or NULL. */
static const char *stub_kind_of_log_name(struct span name)
{
    static const char *const kinds[][2] = {
        {"PRECODE", "precode"},
        {"Precode", "precode"},
        {"CallCounting", "call counting"},
        {"LookupStub", "interface lookup"},
        {"DispatchStub", "interface dispatch"},
        {"ResolveStub", "interface resolve"},
        {"VTableCallStub", "virtual call"},
        {"JumpStub", "jump"},
        {"DynamicHelper", "dynamic helper"},
        {"WriteBarriers", "write barrier"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (span_contains(name, kinds[i][0]))
            return kinds[i][1];
    return NULL;
}

/* "stub<7> Link<UnboxingStub>". Where the brackets hold a method, the word before is the kind. */
static bool read_stub(struct span text, struct method_name *name)
{
    struct cursor cursor = cursor_over(text);
    if (cursor_accept(&cursor, "stub<"))
        cursor_until(&cursor, ' ');
    else if (!cursor_accept(&cursor, "stub "))
        return false;
    name->system_name = cursor_rest(&cursor);
    struct span maker = cursor_until(&cursor, '<');
    struct span kind = span_without_suffix(cursor_rest(&cursor), ">");
    bool is_kind = kind.size > 0 && !span_contains(kind, " ") && !span_contains(kind, "::");
    kind = is_kind ? kind : maker;
    const char *common = stub_kind_of_log_name(kind);
    buffer_printf(&name->csharp, "stub: %.*s", SPAN_ARGS(common ? span_from(common) : kind));
    return true;
}

/* Splits "RETURN [ASSEMBLY] OWNER", "RETURN OWNER" or "OWNER", and returns the owner. */
static struct span find_owner(struct span head, struct span *assembly)
{
    for (struct span rest = head; span_contains(rest, " [");) {
        struct cursor cursor = cursor_over(span_after(rest, span_find(rest, " [") + 2));
        struct span inside = cursor_until(&cursor, ']');
        if (cursor_accept(&cursor, " ")) {
            *assembly = inside;
            return cursor_rest(&cursor);
        }
        rest = cursor_rest(&cursor);
    }
    SCOPED_BUFFER(result);
    struct type_reader reader = {.text = cursor_over(head), .blank_ends_name = true};
    type_read(&reader, &result);
    return cursor_accept(&reader.text, " ") ? cursor_rest(&reader.text) : head;
}

static bool read_list(struct span text, const char *closer, const struct named_type *owner,
                      struct type_list *list)
{
    struct type_reader reader = {.text = cursor_at(text, 1), .class_arguments = &owner->arguments};
    type_read_list(&reader, closer, list);
    return !reader.text.failed && !cursor_left(&reader.text);
}

static bool read_parts(struct span text, struct method_parts *parts, struct span *assembly)
{
    size_t colons = span_find(text, "::");
    struct span head = span_head(text, colons), tail = span_after(text, colons + 2);
    size_t parameters = find_opener(tail, '(', ')');
    if (parameters == tail.size)
        return false;
    parts->returns_bool =
        span_starts_with(head, "instance bool ") || span_starts_with(head, "System.Boolean ");
    struct type_reader reader = {.text = cursor_over(find_owner(head, assembly))};
    type_read_named(&reader, &parts->owner);
    if (reader.text.failed || cursor_left(&reader.text))
        return false;

    struct span name = span_head(tail, parameters);
    size_t arguments = find_opener(name, '[', ']');
    parts->name = span_head(name, arguments);
    return read_list(span_after(tail, parameters), ")", &parts->owner, &parts->parameters) &&
           (arguments == name.size ||
            read_list(span_after(name, arguments), "]", &parts->owner, &parts->arguments));
}

void method_name_read(struct span text, struct method_name *name)
{
    *name = (struct method_name){.system_name = text};
    if (read_stub(text, name))
        return;
    struct span untiered = span_head(text, find_opener(text, '[', ']'));
    if (span_ends_with(untiered, ")"))
        name->system_name = untiered;

    struct method_parts parts = {.is_async = span_ends_with(text, ")" ASYNC_MARK)};
    if (text.size <= MAX_NAME_SIZE && read_parts(name->system_name, &parts, &name->assembly))
        source_name_add(&name->csharp, &parts);
    else
        buffer_add(&name->csharp, name->system_name);
    buffer_free(&parts.owner.arguments.text);
    buffer_free(&parts.arguments.text);
    buffer_free(&parts.parameters.text);
}
