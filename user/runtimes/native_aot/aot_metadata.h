/*
 * NativeAOT's own format of metadata: records of varints that refer to each other by offset. Names
 * are spelled as formats/assembly/spelling.h does, with a generic parameter's name for its
 * argument.
 */
#pragma once

#include "runtimes/native_aot/aot_image.h"

/* A token has a record's kind in its high bits; a name or a signature is just an offset. */
struct aot_method_name {
    uint32_t owner; /* a token */
    uint32_t name, signature;
    uint32_t parameter_names; /* a list of strings, of GenericParameter records, or 0 */
    bool has_parameter_records;
};

/* Of the Method record at an offset. */
struct aot_method_name aot_metadata_method(const struct aot_image *image, uint32_t owner,
                                           uint32_t offset);
/*
 * The offsets of a TypeDefinition's methods, after their count. It is failed unless generic.
 * The bytes that were read are spent from the allowance.
 */
struct cursor aot_metadata_generic_methods(const struct aot_image *image, uint32_t token,
                                           uint64_t *allowance);

/* These return false if a record is corrupt. */
bool aot_metadata_spell_method(const struct aot_image *image, const struct aot_method_name *method,
                               struct buffer *out, struct span *assembly);
/* A definition, without arguments. */
bool aot_metadata_spell_type(const struct aot_image *image, uint32_t token, struct buffer *out);

/* The name of one of the assemblies that have metadata; empty after the last. */
struct span aot_metadata_assembly(const struct aot_image *image, uint32_t index);
