/* What the symbolizer asks of a runtime. Any function may be NULL. */
#pragma once

#include "symbols/assemblies/loaded_images.h"
#include "symbols/async_namer.h"
#include "symbols/jit_cache.h"

struct jit_log_dialect;
struct process_names;

struct type_query {
    uint64_t handle;
    uint64_t locked, lock_id; /* an object of that type, which may stand for another as its lock */
    uint64_t time;            /* of a method's sample */
    bool is_thrown; /* an exception's, which must be named as the runtime's own event names it */
    bool is_method; /* the handle is a method's, and no type's */
};

/* For the code that a runtime generates, and for its types. */
struct code_namer {
    size_t state_size; /* for each process; see process_names_state */
    void (*free_state)(void *state);
    /*
     * Reads what is at an address now. For a JIT-compiled method it fills in `method`, with a
     * frame, and returns 0. For other code, such as a stub, it returns the frame and sets
     * query->may_change.
     */
    frame_id (*read_code)(struct process_names *names, struct frame_query *query,
                          struct jit_method *method);
    /* By a method's il_map. */
    bool (*find_il_offset)(struct process_names *names, struct span map, uint32_t native_offset,
                           uint32_t *il_offset);
    /* Of a method's `entry`, as it is now. */
    uint64_t (*fingerprint)(struct process_names *names, uint64_t entry);
    /* For a name from a perf map or a jitdump. */
    frame_id (*name_logged)(struct model *model, struct span name, struct span file);
    void (*add_type)(struct process_names *names, struct type_query type, struct buffer *csharp);
    const struct async_namer *async;
    const struct jit_log_dialect *logs; /* NULL for the usual one */
    const char *remedy;                 /* for frames that memory did not name */
    const char *no_types;               /* why there is no add_type, with the remedy; or NULL */
};

/* For an ELF file that holds a runtime, or managed code. Addresses are the file's own. */
struct file_namer {
    /* Names a frame at once. Where this gives 0, the process's logs and then the symbols are asked.
     */
    frame_id (*locate)(struct loaded_images *loaded, const struct mapping *mapping,
                       uint64_t address);
    /* Names the functions that a summary needs to know in a stripped file. False when out of
     * memory. */
    bool (*add_landmarks)(const struct elf_image *file, struct symbol_table *symbols);
    /* The same, by a second file in its directory. `companion` is NULL if that is not there. */
    const char *companion_name;
    bool (*add_entries)(const struct elf_image *file, const struct elf_image *companion,
                        struct symbol_table *symbols);
    /* These three are for managed code among the native. The first notes what will have no name. */
    void (*check_managed)(const struct module *module, struct span path, bool has_symbols,
                          struct notes *notes);
    bool (*is_managed)(const struct module *module, uint64_t address);
    /* Sets the frame's names, and its file if that is an assembly. The symbol may be NULL. */
    void (*name_managed)(const struct module *module, struct model *model, const char *symbol,
                         struct frame *frame);
};
