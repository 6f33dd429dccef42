/* The types that the runtime has loaded. A type is the address of its MethodTable, or 0. */
#pragma once

#include "runtimes/coreclr/clr.h"

/* In a type's flags: it is a string or an array, and their low half is the size of an item. */
#define HAS_COMPONENT_SIZE 0x80000000U
#define HAS_REFERENCES 0x1000000U

/* Where a type is defined. */
struct clr_definition {
    uint64_t module;
    uint32_t token; /* its row is 0 if the runtime keeps it elsewhere */
};

/* False if it is no type. */
bool clr_find_definition(const struct clr *clr, uint64_t type, struct clr_definition *definition);
/* Its module's metadata, with its TypeDef in *token; or NULL. */
const struct metadata *clr_type_metadata(const struct clr *clr, uint64_t type, uint32_t *token);

/* By a name as members.h has them. A generic one comes without arguments. 0 until it is loaded. */
uint64_t clr_find_type(const struct clr *clr, uint64_t module, const char *name);
uint64_t clr_type_by_token(const struct clr *clr, uint64_t module, uint32_t token);
/* Whatever its arguments are. */
bool clr_type_is(const struct clr *clr, uint64_t type, const char *name);
/* The type itself or one of its bases, if it is called so. */
uint64_t clr_find_base(const struct clr *clr, uint64_t type, const char *name);
/* The module of System.Object, which every type derives from. */
uint64_t clr_core_module(const struct clr *clr, uint64_t type);

uint64_t clr_type_of(const struct clr *clr, uint64_t object);
uint64_t clr_type_parent(const struct clr *clr, uint64_t type);
/* The form whose code and layout it shares. */
uint64_t clr_type_canonical(const struct clr *clr, uint64_t type);
/* Of an array; or else 0. */
uint64_t clr_element_type(const struct clr *clr, uint64_t type);
bool clr_type_is_struct(const struct clr *clr, uint64_t type);
/* Whether it can be unloaded, and its address used again. */
bool clr_type_is_collectible(const struct clr *clr, uint64_t type);

/* The handles of a type's generic arguments. */
struct clr_arguments {
    uint64_t handles, count;
    bool is_generic;
};

struct clr_arguments clr_type_arguments(const struct clr *clr, uint64_t type);
uint64_t clr_last_argument(const struct clr *clr, uint64_t type);

enum {
    MAX_TYPE_DEPTH = 64, /* of bases */
};
