#include "formats/csharp/source_name.h"

/* "<Checkout>b__3_1": the member it was made from, a letter for its kind, and the rest. */
struct made_name {
    struct span member;
    char kind; /* 0 if the name is not of this shape */
    struct span rest;
};

static struct made_name read_made_name(struct span name)
{
    if (!span_starts_with(name, "<"))
        return (struct made_name){0};
    int open = 0;
    for (size_t i = 0; i + 1 < name.size; i++) {
        open += (name.data[i] == '<') - (name.data[i] == '>');
        if (open == 0)
            return (struct made_name){span_slice(name, 1, i - 1), name.data[i + 1],
                                      span_after(name, i + 2)};
    }
    return (struct made_name){0};
}

/* Inside a made name, an explicit interface method has dashes for its dots. */
static void add_member(struct buffer *out, struct span member)
{
    member = span_is(member, "<Main>$") ? span_from("Main") : member;
    for (struct cursor cursor = cursor_over(member); cursor_left(&cursor);) {
        name_add_unescaped(out, cursor_until(&cursor, '-'));
        if (cursor_left(&cursor))
            buffer_add_byte(out, '.');
    }
}

static bool is_closure_class(struct span part)
{
    return span_starts_with(part, "<>c") || span_contains(part, ">c__AnonStorey");
}

/* How many of the owner's parts the programmer wrote. */
static size_t written_part_count(const struct named_type *owner, size_t count)
{
    while (count > 1 && is_closure_class(owner->parts[count - 1]))
        count--;
    return count;
}

/* The arguments that the written types leave over belong to the written method. */
static void add_arguments(struct buffer *out, const struct method_parts *method, size_t used)
{
    struct span inherited =
        type_list_range(&method->owner.arguments, used, method->owner.arguments.count);
    struct span own = type_list_range(&method->arguments, 0, method->arguments.count);
    if (inherited.size || own.size)
        buffer_printf(out, "<%.*s%s%.*s>", SPAN_ARGS(inherited),
                      inherited.size && own.size ? ", " : "", SPAN_ARGS(own));
}

/* A local function takes its captured variables as further parameters. */
static void add_parameters(struct buffer *out, const struct type_list *parameters, bool is_local)
{
    size_t count = parameters->count;
    while (is_local && count > 0 &&
           span_contains(type_list_range(parameters, count - 1, count), "<>c__DisplayClass"))
        count--;
    buffer_printf(out, "(%.*s)", SPAN_ARGS(type_list_range(parameters, 0, count)));
}

/* The method, lambda or local function that `name` stands for. No parameters are shown as "()". */
static void add_written(struct buffer *out, const struct method_parts *method, size_t part_count,
                        struct span name, const struct type_list *parameters)
{
    static const struct type_list none;
    struct made_name made = read_made_name(name);
    bool is_lambda = made.kind == 'b' || made.kind == 'm', is_local = made.kind == 'g';
    if (is_lambda && !made.member.size) /* mcs puts the method's name in the closure's */
        made.member = read_made_name(method->owner.parts[part_count - 1]).member;
    if (is_lambda || is_local)
        part_count = written_part_count(&method->owner, part_count);
    size_t used = named_type_add(out, &method->owner, part_count);
    buffer_add_byte(out, '.');
    if (is_lambda || is_local)
        add_member(out, made.member);
    else if (!parameters || made.kind == '$')
        add_member(out, name);
    else
        name_add_unescaped(out, name);
    if (is_local) {
        buffer_add_byte(out, '.');
        name_add_unescaped(out, span_after(span_head(made.rest, span_find(made.rest, "|")), 2));
    }
    add_arguments(out, method, used);
    add_parameters(out, parameters && !is_lambda ? parameters : &none, is_local);
    if (is_lambda)
        buffer_printf(out, " [lambda %.*s]",
                      SPAN_ARGS(span_after(made.rest, span_find_last(made.rest, '_') + 1)));
}

static void add_dynamic(struct buffer *out, const struct method_parts *method)
{
    bool is_stub = span_starts_with(method->name, "IL_STUB_");
    buffer_add_text(out, is_stub ? "stub: " : "");
    name_add_unescaped(out, method->name);
    if (!is_stub) {
        add_parameters(out, &method->parameters, false);
        buffer_add_text(out, " [dynamic]");
    }
}

void source_name_add(struct buffer *out, const struct method_parts *method)
{
    size_t part_count = method->owner.part_count;
    struct made_name machine = read_made_name(method->owner.parts[part_count - 1]);
    bool is_mcs_machine = machine.kind == 'c' && (span_starts_with(machine.rest, "__async") ||
                                                  span_starts_with(machine.rest, "__Iterator"));
    bool is_machine = (machine.kind == 'd' || is_mcs_machine) && machine.member.size;
    if (part_count == 1 && span_is(method->owner.parts[0], "dynamicClass")) {
        add_dynamic(out, method);
    } else if (method->is_async) {
        add_written(out, method, part_count, method->name, NULL);
        buffer_add_text(out, " [async]");
    } else if (part_count == 1 || !is_machine) {
        add_written(out, method, part_count, method->name, &method->parameters);
    } else {
        add_written(out, method, part_count - 1, machine.member, NULL);
        if (span_is(method->name, "MoveNext")) {
            buffer_add_text(out, method->returns_bool ? " [iterator]" : " [async]");
        } else {
            buffer_add_text(out, " [state machine: ");
            name_add_unescaped(out, method->name);
            buffer_add_byte(out, ']');
        }
    }
}
