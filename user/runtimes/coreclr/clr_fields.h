/* Finds fields and statics by name, from the runtime's FieldDescs and the metadata. */
#pragma once

#include "runtimes/coreclr/clr_types.h"

struct clr_field {
    uint64_t owner;  /* the type that declares it; 0 if there is no such field */
    uint32_t offset; /* in a struct, or after an object's first word, or among statics */
    uint32_t token;
    uint8_t element; /* enum element; ELEMENT_CLASS for any reference */
    bool is_static, is_thread_static;
};

/* From the two words of a FieldDesc. It is not checked. */
struct clr_field clr_field_from(const struct clr *clr, uint64_t owner, uint64_t word);
/* As its source has it, also for a property or for a local of an async method. */
void clr_add_field_name(const struct metadata *metadata, uint32_t field, struct buffer *out);
/* Adds ".field" for the reference at an offset, and one more for each struct that it lies in. */
void clr_add_field_path(const struct clr *clr, uint64_t type, uint32_t offset, struct buffer *out);

/*
 * Of a type or of its bases. A path such as "_source._state" leads into structs that are defined in
 * the same module or in the core library.
 */
struct clr_field clr_find_field(const struct clr *clr, uint64_t type, const char *path);
/* From the start of an object; 0 if it has no such field. */
uint32_t clr_field_offset(const struct clr *clr, uint64_t type, const char *path);
/* The word in a field of an object, which may be 0 too; or 0. */
uint64_t clr_read_field(const struct clr *clr, uint64_t object, const char *path);
/* Up to so many UTF-16 units of a string. Sets *length to the count of all. */
bool clr_add_string(const struct clr *clr, uint64_t string, size_t most, struct buffer *units,
                    uint32_t *length);

/*
 * Where a static is; 0 if it has no storage yet. A struct's place refers to an object that holds
 * it. Up to .NET 8, the statics of generic and of collectible types are not found.
 */
uint64_t clr_static_address(const struct clr *clr, uint64_t type, const char *name);
uint64_t clr_static_place(const struct clr *clr, struct clr_field field);

/* From the runtime's record of a thread: add each offset and read a word. The last is the value. */
struct clr_thread_path {
    uint32_t count, offsets[4];
};

/* From .NET 10, for a field that is no reference. The count is 0 until a thread has used it. */
struct clr_thread_path clr_thread_static(const struct clr *clr, uint64_t type, const char *name);
