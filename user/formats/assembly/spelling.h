/*
 * Spells types and methods from metadata as crossgen does in an r2rmap, and adds a generic method's
 * own arguments: "System.Int32 Shop.Cart::Id[System.Int32](System.Int32)".
 */
#pragma once

#include "base/intern.h"
#include "formats/assembly/metadata.h"
#include "formats/csharp/type_name.h"

enum element {
    ELEMENT_VOID = 0x01,
    ELEMENT_POINTER = 0x0f,
    ELEMENT_BY_REFERENCE = 0x10,
    ELEMENT_VALUE_TYPE = 0x11,
    ELEMENT_CLASS = 0x12,
    ELEMENT_CLASS_VARIABLE = 0x13,
    ELEMENT_ARRAY = 0x14,
    ELEMENT_GENERIC_INSTANCE = 0x15,
    ELEMENT_FUNCTION_POINTER = 0x1b,
    ELEMENT_VECTOR = 0x1d,
    ELEMENT_METHOD_VARIABLE = 0x1e,
    ELEMENT_REQUIRED_MODIFIER = 0x1f,
    ELEMENT_OPTIONAL_MODIFIER = 0x20,
    ELEMENT_TYPE_HANDLE = 0x21,     /* only in the runtime's memory */
    ELEMENT_HANDLE_MODIFIER = 0x22, /* likewise */
    ELEMENT_NATIVE_VALUE_TYPE = 0x3d,
    ELEMENT_CANON = 0x3e,
    ELEMENT_IN_MODULE = 0x3f, /* only in ReadyToRun images */
    ELEMENT_SENTINEL = 0x41,
    ELEMENT_PINNED = 0x45,
};

/* The names of one assembly's type tokens, kept for reuse. A zeroed one is empty. */
struct token_names {
    const struct metadata *metadata;
    struct id_map by_token;
    struct intern texts;
};

/* The state of spelling one name. */
struct speller {
    /* For the elements that metadata alone cannot explain. Either may be NULL. */
    const struct metadata *(*find_module)(void *context, uint32_t index);
    void (*add_type_handle)(struct speller *speller, uint64_t handle, struct buffer *out);
    void *context;
    struct token_names *known;                                  /* may be NULL */
    const struct type_list *class_arguments, *method_arguments; /* may be NULL */
    unsigned depth, steps;
    bool failed; /* something is not known, so the text is incomplete */
};

/* A method's parts, each already spelled except the signature. */
struct method_spelling {
    struct buffer owner;
    struct type_list class_arguments, method_arguments;
    struct span name, signature;
    const struct metadata *metadata; /* of the signature's tokens */
    bool is_async_variant;           /* it returns its task's result, and no task */
};

void method_spelling_free(struct method_spelling *method);

/* Bounds the work on cyclic or huge types. If it returns true, speller_leave must follow. */
bool speller_enter(struct speller *speller);
void speller_leave(struct speller *speller);

/* A TypeDef, TypeRef or TypeSpec. A NULL metadata makes the speller fail. */
void spell_token(struct speller *speller, const struct metadata *metadata, uint32_t token,
                 struct buffer *out);
/* The next type of a signature. If it is generic and arguments is not NULL, they are kept there. */
void spell_type(struct speller *speller, const struct metadata *metadata, struct cursor *signature,
                struct buffer *out, struct type_list *arguments);
/* The next count, and that many types. */
void spell_type_list(struct speller *speller, const struct metadata *metadata,
                     struct cursor *signature, struct type_list *list);
/* "[A, B]", or nothing for an empty list. */
void spell_arguments(const struct type_list *list, struct buffer *out);
void spell_array_rank(uint32_t rank, struct buffer *out);

/* Takes name and signature from a MethodDef or MemberRef, and the owner too if there is none yet.
 */
void spell_member(struct speller *speller, const struct metadata *metadata, uint32_t token,
                  struct method_spelling *method);
/* Whether out now ends in the whole name. */
bool spell_method(struct speller *speller, const struct method_spelling *method,
                  struct buffer *out);
