/* Portable PDBs: which one an assembly wants, and the source line of an IL offset. */
#pragma once

#include "formats/assembly/metadata.h"
#include "formats/assembly/pe.h"

struct pdb_reference {
    struct span guid; /* empty if the assembly names no portable PDB */
    uint32_t stamp;
    struct span file_name;
    struct span checksum_algorithm, checksum;
};

struct pdb_reference pdb_reference_of(const struct pe *pe);
/* False if there is none. A corrupt one adds nothing. */
bool pdb_add_embedded(const struct pe *pe, struct buffer *out);
/* NULL, or why the bytes are not the PDB that is referred to. */
const char *pdb_open(struct span bytes, const struct pdb_reference *reference,
                     struct metadata *pdb);
/*
 * The line of the statement at an IL offset of a MethodDef, and its file; or 0. A hidden statement
 * has the line of the one before. A method that only starts a state machine has that one's first.
 */
uint32_t pdb_find_line(const struct metadata *pdb, uint32_t token, uint32_t il_offset,
                       struct buffer *file);
