/*
 * Respells type names as C#. It reads both of the runtime's styles: reflection's,
 * "List`1[System.Int32]", and IL's, "class [System.Runtime]List`1<int32>".
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum {
    MAX_NESTED_TYPES = 16,
    MAX_TYPE_LIST = 256,
    MAX_NAME_SIZE = 64 * 1024, /* of a method, a type or a list of types */
};

/* Types already in C#, each followed by ", ". */
struct type_list {
    struct buffer text;
    uint32_t ends[MAX_TYPE_LIST];
    size_t count;
};

/* A type and those that enclose it, outermost first, with the type arguments of all of them. */
struct named_type {
    struct span parts[MAX_NESTED_TYPES];
    size_t part_count;
    struct type_list arguments;
};

struct type_reader {
    struct cursor text;
    const struct type_list *class_arguments; /* what "!0" stands for; may be NULL */
    bool blank_ends_name;
    int depth;
};

/* These set reader->text.failed on text that they do not understand. */
void type_read(struct type_reader *reader, struct buffer *out);
/* The caller frees list->text, and type->arguments.text. */
void type_read_list(struct type_reader *reader, const char *closer, struct type_list *list);
void type_read_named(struct type_reader *reader, struct named_type *type);

/* After an item was added to list->text. There must be room for it. Too long a text fails. */
void type_list_end_item(struct type_list *list);
/* Items first to last - 1, separated by commas. */
struct span type_list_range(const struct type_list *list, size_t first, size_t last);
/* Adds the first part_count parts. Returns how many type arguments they took. */
size_t named_type_add(struct buffer *out, const struct named_type *type, size_t part_count);
/* Adds a name without its backslash escapes. */
void name_add_unescaped(struct buffer *out, struct span name);
/* Adds a name from metadata so that type_read takes it as one name. */
void name_add_escaped(struct buffer *out, struct span name);

/* Adds a whole type name in C#, or as it is if it cannot be read. */
void type_name_add_csharp(struct buffer *out, struct span name);
