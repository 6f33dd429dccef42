#include "symbols/native/native_reader.h"

#include "base/compression.h"
#include "symbols/native/native_details.h"
#include "system/file.h"

#include <ctype.h>
#include <sys/mman.h>

enum {
    MAX_MINI_DEBUG_SIZE = 256 << 20,
};

void native_reader_free(struct native_reader *reader)
{
    close_fd(&reader->parser);
    debug_files_close(&reader->debug);
    symbol_table_free(&reader->symbols);
    notes_free(&reader->notes);
}

static void release_pages(struct span mapped)
{
    if (mapped.size)
        madvise((void *)mapped.data, mapped.size, MADV_DONTNEED);
}

void native_reader_close_parser(struct native_reader *reader)
{
    close_fd(&reader->parser);
    release_pages(reader->debug.own.bytes);
    release_pages(reader->debug.shared.bytes);
    release_pages(reader->module->bytes);
}

/* MiniDebugInfo: an ELF file with just a symbol table, compressed into a section. */
static bool add_mini_debug(struct native_reader *reader, const struct elf_image *own)
{
    SCOPED_BUFFER(bytes);
    struct span packed = elf_image_section(own, ".gnu_debugdata").bytes;
    struct elf_image inner;
    if (!packed.size)
        return true;
    if (!xz_add(&bytes, packed, MAX_MINI_DEBUG_SIZE) ||
        !elf_image_open(buffer_span(&bytes), &inner)) {
        note(&reader->notes, NOTE_NATIVE_UNNAMED,
             "%.*s lacks some names: its .gnu_debugdata is corrupt; put its debug file on "
             "--symbol-path",
             SPAN_ARGS(reader->path));
        return true;
    }
    bool has_memory = elf_image_add_functions(&inner, &reader->symbols);
    elf_image_close(&inner);
    return has_memory;
}

static bool add_landmarks(struct native_reader *reader, const struct file_namer *namer,
                          const struct elf_image *own)
{
    struct elf_image companion = {0};
    bool has_companion = reader->companion && elf_image_open(reader->companion->bytes, &companion);
    bool has_memory =
        (!namer->add_landmarks || namer->add_landmarks(own, &reader->symbols)) &&
        (!namer->add_entries ||
         namer->add_entries(own, has_companion ? &companion : NULL, &reader->symbols));
    elf_image_close(&companion);
    if (reader->companion)
        release_pages(reader->companion->bytes);
    return has_memory;
}

static bool add_symbols(struct native_reader *reader, const struct elf_image *own)
{
    const struct file_namer *namer = reader->module->kind->namer;
    const struct elf_image *fullest = reader->debug.own.bytes.size ? &reader->debug.own.elf : own;
    bool has_dwarf = elf_image_section(fullest, ".debug_info").bytes.size ||
                     elf_image_section(fullest, ".zdebug_info").bytes.size;
    reader->detail = has_dwarf ? DETAIL_DWARF : DETAIL_DEMANGLING;
    reader->has_symtab = elf_image_section(fullest, ".symtab").bytes.size;
    /* .NET 7 keeps a table with nothing but its exports. */
    bool is_stripped = elf_image_section(fullest, ".symtab").bytes.size <=
                       elf_image_section(own, ".dynsym").bytes.size;
    return elf_image_add_functions(own, &reader->symbols) && add_mini_debug(reader, own) &&
           (fullest == own || elf_image_add_functions(fullest, &reader->symbols)) &&
           (!is_stripped || !namer || add_landmarks(reader, namer, own));
}

void native_reader_learn(struct native_reader *reader)
{
    struct elf_image own; /* libelf's handles are not for two threads */
    close_fd(&reader->parser);
    symbol_table_free(&reader->symbols);
    if (!elf_image_open(reader->module->bytes, &own) || !add_symbols(reader, &own)) {
        symbol_table_free(&reader->symbols);
        note(&reader->notes, NOTE_OUT_OF_MEMORY,
             "%.*s has no names: its symbols do not fit in memory", SPAN_ARGS(reader->path));
    }
    elf_image_close(&own);
    symbol_table_sort(&reader->symbols);
}

static void open_parser(struct native_reader *reader)
{
    const struct debug_files *debug = &reader->debug;
    if (reader->detail == DETAIL_DWARF)
        reader->parser =
            native_details_open(debug->own.bytes.size ? debug->own.fd : reader->module->fd,
                                debug->shared.bytes.size ? debug->shared.fd : -1);
    else
        reader->parser = native_details_open(-1, -1);
    if (reader->parser >= 0)
        return;
    reader->has_lack = true;
    note(&reader->notes, NOTE_PARSER_FAILED,
         "some native frames lack lines and have mangled names: their parser cannot start: %s; "
         "raise the limits on open files and processes",
         strerror(-reader->parser));
}

bool native_reader_can_add(const struct native_reader *reader, enum detail detail, uint64_t address)
{
    const char *symbol = symbol_table_find(&reader->symbols, address);
    return detail == DETAIL_DWARF || (detail == DETAIL_DEMANGLING && symbol && symbol[0] == '_' &&
                                      isupper((unsigned char)symbol[1]));
}

void native_reader_ask(struct native_reader *reader, const struct native_question *questions,
                       size_t count, struct buffer *answers)
{
    SCOPED_BUFFER(message);
    bool has_mangled = false;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = questions[i].address;
        const char *symbol = symbol_table_find(&reader->symbols, address);
        size_t rank = VECTOR_RANK(&reader->symbols.symbols, address);
        has_mangled |= native_reader_can_add(reader, DETAIL_DEMANGLING, address);
        native_details_add_question(
            &message,
            (struct detail_question){address, symbol, questions[i].is_managed,
                                     rank ? reader->symbols.symbols.items[rank - 1].start : 0});
    }
    for (; reader->detail >= (has_mangled ? DETAIL_DEMANGLING : DETAIL_DWARF); reader->detail--) {
        if (reader->parser < 0)
            open_parser(reader);
        if (reader->parser < 0 || sandbox_ask(reader->parser, buffer_span(&message), answers))
            return;
        close_fd(&reader->parser);
        note(&reader->notes, NOTE_PARSER_FAILED,
             "%.*s %s: their parser could not run, crashed, or took over %d s; check the file, and "
             "the limits on processes and memory",
             SPAN_ARGS(reader->path),
             reader->detail == DETAIL_DWARF ? "lacks source lines" : "has mangled names",
             SANDBOX_CPU_SECONDS);
    }
}
