/* ECMA-335 metadata: the tables and heaps of an assembly or a portable PDB. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum table {
    TABLE_MODULE = 0x00,
    TABLE_TYPE_REF = 0x01,
    TABLE_TYPE_DEF = 0x02,
    TABLE_FIELD = 0x04,
    TABLE_METHOD_POINTER = 0x05,
    TABLE_METHOD_DEF = 0x06,
    TABLE_MEMBER_REF = 0x0a,
    TABLE_CONSTANT = 0x0b,
    TABLE_TYPE_SPEC = 0x1b,
    TABLE_ASSEMBLY = 0x20,
    TABLE_ASSEMBLY_REF = 0x23,
    TABLE_NESTED_CLASS = 0x29,
    TABLE_METHOD_SPEC = 0x2b,
    TABLE_DOCUMENT = 0x30,
    TABLE_METHOD_DEBUG = 0x31,
    TABLE_STATE_MACHINE = 0x36,
    TABLE_COUNT = 64,
};

/* The columns in use. */
enum {
    MODULE_MVID = 2,
    TYPE_REF_SCOPE = 0,
    TYPE_NAME = 1,      /* of TypeRef and TypeDef */
    TYPE_NAMESPACE = 2, /* likewise */
    TYPE_DEF_FIELDS = 4,
    TYPE_DEF_METHODS = 5,
    FIELD_FLAGS = 0,
    FIELD_NAME = 1,
    FIELD_SIGNATURE = 2,
    METHOD_DEF_IMPLEMENTATION = 1,
    METHOD_DEF_NAME = 3,
    METHOD_DEF_SIGNATURE = 4,
    MEMBER_REF_PARENT = 0,
    MEMBER_REF_NAME = 1,
    MEMBER_REF_SIGNATURE = 2,
    CONSTANT_PARENT = 1,
    CONSTANT_VALUE = 2,
    TYPE_SPEC_SIGNATURE = 0,
    ASSEMBLY_NAME = 7,
    ASSEMBLY_REF_NAME = 6,
    NESTED_CLASS_INNER = 0,
    NESTED_CLASS_OUTER = 1,
    METHOD_SPEC_METHOD = 0,
    DOCUMENT_NAME = 0,
    METHOD_DEBUG_DOCUMENT = 0,
    METHOD_DEBUG_POINTS = 1,
    MAX_COLUMNS = 9,
};

enum {
    METADATA_SIGNATURE = 0x424a5342,
    GUID_SIZE = 16,
};

#define TOKEN(table, row) ((uint32_t)(table) << 24 | (uint32_t)(row))
#define TOKEN_TABLE(token) ((token) >> 24)
#define TOKEN_ROW(token) ((token)&0xffffff)

/* Borrows the bytes that it was opened on. */
struct metadata {
    struct span strings, blobs, guids, pdb_header;
    struct metadata_table {
        struct span rows;
        uint32_t count;
        uint8_t offsets[MAX_COLUMNS + 1];
        uint8_t row_size;
    } tables[TABLE_COUNT];
};

bool metadata_open(struct span bytes, struct metadata *metadata);
bool metadata_has(const struct metadata *metadata, uint32_t token);

/* A cell of a token's row. Whatever is out of bounds reads as 0 or empty. */
uint32_t metadata_cell(const struct metadata *metadata, uint32_t token, unsigned column);
/* A coded index, as a token. */
uint32_t metadata_reference(const struct metadata *metadata, uint32_t token, unsigned column);
struct span metadata_string(const struct metadata *metadata, uint32_t token, unsigned column);
struct span metadata_blob(const struct metadata *metadata, uint32_t token, unsigned column);
struct span metadata_blob_at(const struct metadata *metadata, uint32_t offset);
/* In a table sorted by that column, the last row where it is at most value; or 0. */
uint32_t metadata_search(const struct metadata *metadata, enum table table, unsigned column,
                         uint32_t value);

/* The TypeDef or TypeRef that one is nested in; or 0. */
uint32_t metadata_enclosing_type(const struct metadata *metadata, uint32_t token);
/* The TypeDef that declares a MethodDef; or 0. */
uint32_t metadata_method_owner(const struct metadata *metadata, uint32_t token);
/* Of a MethodDef that has no generic arguments. */
bool metadata_returns_void(const struct metadata *metadata, uint32_t token);
/* Whether a method is an async one that the runtime suspends, with no state machine. */
bool metadata_is_runtime_async(const struct metadata *metadata, uint32_t token);
struct span metadata_mvid(const struct metadata *metadata);
struct span metadata_assembly_name(const struct metadata *metadata);

/* The compressed integers of signatures and sequence points. */
uint32_t cursor_compressed(struct cursor *cursor);
int32_t cursor_compressed_signed(struct cursor *cursor);
/* As .NET prints a GUID, with separator between its five groups. */
void guid_add(struct buffer *out, struct span guid, const char *separator);
