#include "report/short_name.h"

enum {
    LONGEST_KEPT = 12, /* such as <int>, and Go's (*Server) */
    LONGEST_LIST = 4096,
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
