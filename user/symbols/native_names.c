#include "symbols/native_names.h"

#include "base/compression.h"
#include "base/file.h"
#include "dotnet/gc_functions.h"
#include "native/demangle.h"
#include "native/dwarf_lines.h"
#include "symbols/debug_file.h"

#include <fcntl.h>

enum {
    MAX_MINI_DEBUG_SIZE = 256 << 20,
};

struct native_file {
    const struct module *module;
    struct span path;
    int root; /* of the first process to be sampled in it */
    uint32_t mapping;
    struct id_map locations; /* by address */
};

/* All that is known of one file, while its frames are being named. */
struct knowledge {
    struct symbol_table symbols;
    struct debug_file debug, shared;
    struct dwarf_lines lines;
};

void native_names_free(struct native_names *names)
{
    size_t position = 0;
    for (struct native_file *file; (file = id_map_next_pointer(&names->files, &position));) {
        close_fd(&file->root);
        id_map_free(&file->locations);
        free(file);
    }
    id_map_free(&names->files);
}

static struct native_file *find_file(struct native_names *names, struct symbol_context *context,
                                     const struct frame_query *query)
{
    const struct module *module = query->mapping->module;
    struct native_file *file = id_map_get_pointer(&names->files, module->id);
    if (file)
        return file;
    file = malloc(sizeof(*file));
    if (!file || !id_map_put_pointer(&names->files, module->id, file)) {
        free(file);
        return NULL;
    }
    *file = (struct native_file){.module = module, .path = mapping_path(query->mapping)};
    /* A process that went too fast to tell its root had its files in ours. */
    file->root = query->process->root >= 0 ? fcntl(query->process->root, F_DUPFD_CLOEXEC, 0)
                                           : open("/", O_PATH | O_CLOEXEC);
    file->mapping = frames_mapping(&context->frames, file->path, module->elf.build_id);
    return file;
}

uint32_t native_names_locate(struct native_names *names, struct symbol_context *context,
                             const struct frame_query *query, uint64_t address)
{
    struct native_file *file = find_file(names, context, query);
    uint32_t location = file ? (uint32_t)id_map_get(&file->locations, address) : 0;
    if (location || !file)
        return location;
    location = frames_unnamed(&context->frames, file->mapping, span_basename(file->path), address);
    if (location)
        id_map_put(&file->locations, address, location);
    return location;
}

/* MiniDebugInfo: an ELF file with just a symbol table, compressed into a section. */
static bool add_mini_debug(const struct native_file *file, struct symbol_table *symbols,
                           struct notes *notes)
{
    SCOPED_BUFFER(bytes);
    struct span packed = elf_image_section(&file->module->elf, ".gnu_debugdata").bytes;
    struct elf_image inner;
    if (!packed.size)
        return true;
    if (!xz_add(&bytes, packed, MAX_MINI_DEBUG_SIZE) ||
        !elf_image_open(buffer_span(&bytes), &inner)) {
        note(notes,
             "%.*s lacks some names: its .gnu_debugdata is corrupt; put its debug file on "
             "--symbol-path",
             SPAN_ARGS(file->path));
        return true;
    }
    bool has_memory = elf_image_add_functions(&inner, symbols);
    elf_image_close(&inner);
    return has_memory;
}

static void learn(struct knowledge *known, const struct native_file *file,
                  struct symbol_context *context)
{
    const struct elf_image *own = &file->module->elf;
    bool has_debug = !elf_image_section(own, ".debug_info").bytes.size &&
                     debug_file_find(&known->debug, own, file->path, file->root, context);
    const struct elf_image *fullest = has_debug ? &known->debug.elf : own;
    bool is_bare_runtime =
        file->module->is_coreclr && !elf_image_section(fullest, ".symtab").bytes.size;
    if (!elf_image_add_functions(own, &known->symbols) ||
        !add_mini_debug(file, &known->symbols, context->notes) ||
        (has_debug && !elf_image_add_functions(fullest, &known->symbols)) ||
        (is_bare_runtime && !gc_functions_add(own, &known->symbols))) {
        symbol_table_free(&known->symbols);
        note(context->notes, "%.*s has no names: its symbols do not fit in memory",
             SPAN_ARGS(file->path));
    }
    symbol_table_sort(&known->symbols);
    bool has_shared = debug_file_find_shared(&known->shared, fullest, file->root, context);
    dwarf_lines_open(&known->lines, fullest, has_shared ? &known->shared.elf : NULL);
}

static uint32_t add_function(struct profile *profile, const struct source_frame *frame)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(path);
    demangle_add(&name, frame->function);
    if (frame->file && frame->file[0] != '/' && frame->directory && frame->directory[0] == '/')
        buffer_printf(&path, "%s/", frame->directory);
    buffer_add_text(&path, frame->file ? frame->file : "");
    struct profile_function function = {.name = profile_add_string(profile, buffer_span(&name))};
    function.system_name = profile_add_text(profile, frame->function);
    function.file = profile_add_string(profile, buffer_span(&path));
    return profile_add_function(profile, function);
}

static void resolve_location(struct profile *profile, const struct knowledge *known, uint32_t id)
{
    struct profile_location location = profile_location(profile, id);
    struct source_frame frames[MAX_INLINE_DEPTH] = {0};
    size_t count = dwarf_lines_find(&known->lines, location.address, frames);
    const char *symbol = symbol_table_find(&known->symbols, location.address);
    frames[0].function = symbol ? symbol : frames[0].function;
    location.function = 0;
    for (size_t i = 0; i < (count ? count : 1) && frames[i].function; i++) {
        if (i > 0 && !(location.inlined_into = profile_add_location(profile, location)))
            return;
        location.function = add_function(profile, &frames[i]);
        location.line = frames[i].line;
    }
    if (location.function)
        profile_replace_location(profile, id, location);
}

void native_names_resolve(struct native_names *names, struct symbol_context *context)
{
    size_t position = 0;
    for (struct native_file *file; (file = id_map_next_pointer(&names->files, &position));) {
        struct knowledge known = {0};
        learn(&known, file, context);
        size_t next = 0;
        for (uint64_t location; (location = id_map_next(&file->locations, &next));)
            resolve_location(context->frames.profile, &known, (uint32_t)location);
        dwarf_lines_close(&known.lines);
        debug_file_close(&known.shared);
        debug_file_close(&known.debug);
        symbol_table_free(&known.symbols);
    }
}
