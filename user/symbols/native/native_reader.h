/* The slow work on one ELF file's symbols and DWARF. It runs on workers, one call at a time. */
#pragma once

#include "symbols/namer.h"
#include "symbols/native/debug_file.h"

/* What a file's frames get beyond their symbols. Each crash or hang of the parser takes one away.
 */
enum detail {
    DETAIL_NONE,
    DETAIL_DEMANGLING,
    DETAIL_DWARF,
};

struct native_reader {
    const struct module *module;
    const struct module *companion; /* see struct file_namer; held while it learns, or NULL */
    struct span path;
    struct debug_files debug;
    struct symbol_table symbols;
    bool has_symtab;
    enum detail detail;
    int parser;    /* the channel of its sandbox, or negative */
    bool has_lack; /* the last questions found no parser, for lack of a resource */
    struct notes notes;
};

struct native_question {
    uint64_t address;
    bool is_managed;
};

enum {
    NATIVE_BATCH_SIZE = 64,
};

void native_reader_free(struct native_reader *reader);
/* Reads the symbols, afresh. */
void native_reader_learn(struct native_reader *reader);
/* Whether the parser, at a level of detail, can add anything to the symbol at an address. */
bool native_reader_can_add(const struct native_reader *reader, enum detail detail,
                           uint64_t address);
/* For up to a batch. Leaves the answers empty if there are none to be had, or no need for them. */
void native_reader_ask(struct native_reader *reader, const struct native_question *questions,
                       size_t count, struct buffer *answers);
void native_reader_close_parser(struct native_reader *reader);
