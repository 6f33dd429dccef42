/* Where things are in CoreCLR's own data structures. */
#pragma once

#include "formats/assembly/il_map.h"
#include "formats/elf/elf_image.h"

/* Offsets and sizes, named as in the runtime's contract descriptor. */
struct clr_layout {
    struct {
        uint32_t next, begin, end, section;
    } fragment;
    struct {
        uint32_t begin, end, next, flags, heap, module;
    } section;
    struct {
        uint32_t end, map_base, nibble_map;
    } heap;
    struct {
        uint32_t debug_info, method, function_count, functions;
    } code_header;
    struct {
        uint32_t token, chunk_index, flags, alignment, token_bits;
        uint32_t arguments, argument_count;       /* if it is instantiated */
        uint32_t signature, signature_size, name; /* if it is dynamic */
    } method;
    struct {
        uint32_t method, instantiated, slot, implementation, native_code; /* sizes */
        uint32_t signature; /* in the async data that follows those parts; 0 before .NET 11 */
    } async;
    struct {
        uint32_t type, token_range, size;
    } chunk;
    struct {
        uint32_t flags, base_size, flags2, virtual_count, parent, module, auxiliary, class;
        uint32_t instance_info;
    } type;
    struct {
        uint32_t anchor;           /* a pointer into its image: its base, or its name in metadata */
        uint32_t dynamic_metadata; /* 0 if it is not known */
        uint32_t types;            /* its map from TypeDefs */
        uint32_t statics;          /* up to .NET 8; then each type has its own */
    } module;
    struct {
        uint32_t size, references, values;
    } statics; /* just before a type's auxiliary data */
    struct {
        uint32_t size, value_index; /* likewise */
        uint32_t array;             /* in a thread's statics */
    } thread_statics;
    struct {
        uint32_t store_slot, store_global; /* in g_dacTable, or among the descriptor's pointers */
        uint32_t first;                    /* in the store */
        uint32_t next, id, managed_id, object_handle, statics;
        uint32_t old_statics;            /* in .NET 9, which does not describe them */
        uint32_t locals;                 /* from .NET 9, they have its allocation context */
        uint32_t context, inner_context; /* where that starts is the sum of these */
    } thread;
    struct {
        uint32_t table_global, cache_global; /* the second only where a Monitor is a Lock */
        uint32_t entry_count;                /* in that cache */
        uint32_t index, lock;                /* in a sync block */
    } sync;
    uint32_t resumed_code;      /* where a runtime-async method's ResumeInfo points into it */
    uint32_t map_table;         /* in a module's map */
    uint32_t class_fields;      /* an EEClass's FieldDescs */
    uint32_t class_type;        /* an EEClass's MethodTable */
    uint32_t parameter_type;    /* what a pointer type points to */
    uint32_t patchpoint_size;   /* without its locals */
    uint32_t patchpoint_locals; /* their count */
    uint32_t code_map_global;   /* its place among the descriptor's pointers; 0 to use g_dacTable */
    enum il_map_format il_map_format;
    bool has_relative_dac_table; /* 32-bit offsets in place of pointers */
    bool has_section_list;       /* in place of the five-level map */
    bool has_module_override;    /* a MethodTable's module may be only the one that loaded it */
    bool has_metadata_buffer;    /* dynamic metadata lies behind a pointer, not after its size */
    bool has_packed_field_rows;  /* a FieldDesc may have a hash above its row */
    bool links_whole_threads;    /* and not their links */
    bool has_holder_id;          /* in a sync block, and not only its thread's record */
    bool has_nibble_pointers;
};

/* From the binary's version string; 0 if it has none. */
unsigned clr_major_version(const struct elf_image *runtime);
/* False for a version older than any that is known. A newer one starts from the newest. */
bool clr_layout_for_version(unsigned major, struct clr_layout *layout);
/* Overrides whatever a contract descriptor's JSON tells. NULL, or why it cannot be used. */
const char *clr_layout_apply_descriptor(struct span json, struct clr_layout *layout);
