#include "report/short_name.h"

#include <ctype.h>

enum {
    LONGEST_KEPT = 12, /* such as <int>, and Go's (*Server) */
    LONGEST_LIST = 16 * 1024,
    LONGEST_BRIEF = 100,
};

/* Of the bracketed list that text starts with; 0 if it starts with none, as operator< does. */
static size_t list_size(struct span text)
{
    size_t depth = 0;
    for (size_t i = 0; i < text.size; i++) {
        depth += text.data[i] == '(' || text.data[i] == '<';
        if (!depth)
            break;
        depth -= text.data[i] == ')' || text.data[i] == '>';
        if (!depth)
            return i + 1;
    }
    return 0;
}

static void add_without_namespaces(struct buffer *out, struct span list)
{
    size_t word = out->size;
    for (size_t i = 0; i < list.size; i++) {
        char letter = list.data[i];
        if ((letter == '.' || letter == ':') && out->size > word)
            buffer_truncate(out, word);
        else if (letter != ':')
            buffer_add_byte(out, letter);
        if (strchr("(<>,* .", letter))
            word = out->size;
    }
}

void short_name_add(struct buffer *out, const char *name, enum brevity brevity)
{
    for (struct span rest = span_from(name); rest.size;) {
        size_t size = brevity == BREVITY_NONE ? 0 : list_size(span_head(rest, LONGEST_LIST));
        struct span part = span_head(rest, size ? size : 1);
        if (size > LONGEST_KEPT && brevity == BREVITY_NO_ARGUMENTS)
            buffer_printf(out, "%c..%c", part.data[0], part.data[size - 1]);
        else if (size)
            add_without_namespaces(out, part);
        else
            buffer_add(out, part);
        rest = span_after(rest, part.size);
    }
}

void short_name_add_cut(struct buffer *out, struct span name, size_t most)
{
    size_t head = most / 2, tail = name.size - (most - head - strlen("..."));
    if (name.size <= most) {
        buffer_add(out, name);
        return;
    }
    /* Not within a character. */
    while (head && (name.data[head] & 0xc0) == 0x80)
        head--;
    while (tail < name.size && (name.data[tail] & 0xc0) == 0x80)
        tail++;
    buffer_printf(out, "%.*s...%.*s", SPAN_ARGS(span_head(name, head)),
                  SPAN_ARGS(span_after(name, tail)));
}

void short_name_add_brief(struct buffer *out, const char *name)
{
    SCOPED_BUFFER(bare);
    size_t starts[3] = {0}; /* of the last three parts */
    bool is_place = name[0] == '[';
    for (struct span rest = span_without_suffix(span_from(name), " [async]"); rest.size;) {
        bool starts_part = bare.size == starts[2]; /* as with ".ctor" and "<Main>$" */
        size_t size = starts_part ? 0 : list_size(span_head(rest, LONGEST_LIST));
        if (!size)
            buffer_add_byte(&bare, rest.data[0]);
        if (rest.data[0] == '.' && !starts_part && !is_place) {
            starts[0] = starts[1];
            starts[1] = starts[2];
            starts[2] = bare.size;
        }
        rest = span_after(rest, size ? size : 1);
    }
    /* A local function follows its method, and that its type. */
    bool is_local = span_ends_with(span_head(buffer_span(&bare), starts[2]), "Async.");
    /* A C compiler names its copies of a function like parse.isra.0 and parse.cold. */
    struct span last = span_after(buffer_span(&bare), starts[2]);
    bool is_copy = span_is(last, "cold") || (last.size && isdigit((unsigned char)last.data[0]));
    size_t start = is_copy ? 0 : starts[!strchr(name, '(') ? 2 : !is_local];
    short_name_add_cut(out, span_after(buffer_span(&bare), start), LONGEST_BRIEF);
    out->failed |= bare.failed;
}
