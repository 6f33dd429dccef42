#include "base/json.h"
#include "export/formats.h"

/*
 * The format has no escapes. Its readers split at semicolons, trim blanks, skip a line that starts
 * with #, and take a number after a blank at the end of a stack for another value.
 */
static void add_name(struct buffer *out, struct span name, bool is_root, bool is_leaf)
{
    char *copy = buffer_reserve(out, name.size);
    if (!copy)
        return;
    memcpy(copy, name.data, name.size);
    for (char *at = copy; (at = memchr(at, ';', name.size - (size_t)(at - copy)));)
        *at = ':';
    if (is_root && (copy[0] == '#' || copy[0] == ' '))
        copy[0] = '_';
    size_t end = name.size;
    while (is_leaf && end && strchr("0123456789.", copy[end - 1]))
        end--;
    if (is_leaf && end && copy[end - 1] == ' ')
        copy[end - 1] = '_';
    buffer_commit(out, name.size);
}

/* A line for each stack: its frames, and a value for each side. */
static void write_stacks(const struct export_request *request, const struct stack_table *stacks,
                         struct buffer *out)
{
    (void)request;
    const struct measures *measures = &stacks->measures;
    VECTOR_FOR_EACH (stack, &stacks->sorted) {
        int64_t values[SIDE_COUNT] = {0};
        for (size_t side = 0; side < measures->side_count; side++)
            values[side] = measure_stretch(&measures->items[measures->shown], side,
                                           stack_table_value(stacks, stack, measures->shown, side));
        if (!values[SIDE_OLD] && !values[SIDE_NEW])
            continue;
        for (size_t i = 0; i < stack->depth; i++) {
            if (i)
                buffer_add_byte(out, ';');
            add_name(out, stack_table_name(stacks, stack->frames[i]), i == 0,
                     i + 1 == stack->depth);
        }
        for (size_t side = 0; side < measures->side_count; side++) {
            buffer_add_byte(out, ' ');
            json_add_integer(out, (uint64_t)values[side]);
        }
        buffer_add_byte(out, '\n');
    }
}

/* Without pids, since folded files are compared as text. */
void folded_export(const struct export_request *request, struct buffer *out)
{
    export_stacks(request, STACK_TABLE_OF_SHOWN_MEASURE, write_stacks, out);
}
