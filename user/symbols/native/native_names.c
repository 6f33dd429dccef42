#include "symbols/native/native_names.h"

#include "base/clock.h"
#include "base/compression.h"
#include "runtimes/gc/gc_functions.h"
#include "runtimes/mono/mono_functions.h"
#include "runtimes/native_aot/aot_names.h"
#include "symbols/native/debug_file.h"
#include "symbols/native/native_details.h"
#include "system/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/mman.h>

/* Opening DWARF is slow, and open DWARF is large. It stays longer each time it is needed again. */
#define FIRST_DWARF_LIFETIME (10 * SECOND)
#define LONGEST_DWARF_LIFETIME (640 * SECOND)

enum {
    MAX_MINI_DEBUG_SIZE = 256 << 20,
    MAX_OPEN_DWARF = 4,
    BATCH_SIZE = 64,
};

/* What a file's frames get beyond their symbols. Each crash or hang of the parser takes one away.
 */
enum detail {
    DETAIL_NONE,
    DETAIL_DEMANGLING,
    DETAIL_DWARF,
};

struct pending_frame {
    uint64_t address;
    uint32_t location;
};

struct native_file {
    struct module *module;
    struct span path; /* its own copy */
    int root;         /* of the first process to be sampled in it, until the file is known */
    uint32_t mapping;
    struct id_map locations; /* by address */
    VECTOR(struct pending_frame) pending;
    bool is_busy, is_known;
    struct symbol_table symbols;
    struct debug_file debug, shared;
    enum detail detail;
    int parser; /* the channel of its sandbox, or negative */
    int64_t used_at;
    int64_t dwarf_lifetime; /* after its last use */
    struct aot_names managed;
};

static void release_pages(struct span mapped)
{
    if (mapped.size)
        madvise((void *)mapped.data, mapped.size, MADV_DONTNEED);
}

static void close_parser(struct native_file *file)
{
    close_fd(&file->parser);
    release_pages(file->debug.bytes);
    release_pages(file->shared.bytes);
    release_pages(file->module->bytes);
}

static void forget_locations(struct native_file *file)
{
    close_parser(file);
    id_map_free(&file->locations);
    VECTOR_FREE(&file->pending);
    file->mapping = 0;
    file->is_busy = false;
}

static void free_file(struct native_file *file)
{
    forget_locations(file);
    close_fd(&file->root);
    debug_file_close(&file->shared);
    debug_file_close(&file->debug);
    symbol_table_free(&file->symbols);
    aot_names_close(&file->managed);
    free((char *)file->path.data);
    free(file);
}

void native_names_free(struct native_names *names)
{
    size_t position = 0;
    for (struct native_file *file; (file = id_map_next_pointer(&names->files, &position));)
        free_file(file);
    id_map_free(&names->files);
    VECTOR_FREE(&names->busy);
}

void native_names_renew(struct native_names *names)
{
    struct id_map kept = {0};
    size_t position = 0;
    for (struct native_file *file; (file = id_map_next_pointer(&names->files, &position));) {
        if (file->locations.count && id_map_put_pointer(&kept, file->module->id, file)) {
            forget_locations(file);
            file->module->is_needed = true;
        } else {
            free_file(file);
        }
    }
    id_map_free(&names->files);
    names->files = kept;
    names->busy.count = 0;
}

static struct native_file *find_file(struct native_names *names, const struct frame_query *query)
{
    struct module *module = query->mapping->module;
    struct native_file *file = id_map_get_pointer(&names->files, module->id);
    if (file)
        return file;
    struct span path = mapping_path(query->mapping);
    char *copy = strndup(path.data, path.size);
    if (!copy || !(file = id_map_put_new(&names->files, module->id, sizeof(*file)))) {
        free(copy);
        return NULL;
    }
    *file = (struct native_file){.module = module, .path = span_from(copy), .parser = -1};
    /* A process that went too fast to tell its root had its files in ours. */
    file->root = query->process->root >= 0 ? fcntl(query->process->root, F_DUPFD_CLOEXEC, 0)
                                           : open("/", O_PATH | O_CLOEXEC);
    return file;
}

uint32_t native_names_locate(struct native_names *names, struct symbol_context *context,
                             const struct frame_query *query, uint64_t address)
{
    struct native_file *file = find_file(names, query);
    uint32_t location = file ? (uint32_t)id_map_get(&file->locations, address) : 0;
    if (location || !file)
        return location;
    if (!file->mapping)
        file->mapping = frames_mapping(&context->frames, file->path, file->module->elf.build_id);
    if (!file->is_busy)
        file->is_busy = VECTOR_PUSH(&names->busy, file);
    location = frames_unnamed(&context->frames, file->mapping, span_basename(file->path), address);
    return location && file->is_busy &&
                   VECTOR_PUSH(&file->pending, (struct pending_frame){address, location}) &&
                   id_map_put(&file->locations, address, location)
               ? location
               : 0;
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
        note(notes, NOTE_NATIVE_UNNAMED,
             "%.*s lacks some names: its .gnu_debugdata is corrupt; put its debug file on "
             "--symbol-path",
             SPAN_ARGS(file->path));
        return true;
    }
    bool has_memory = elf_image_add_functions(&inner, symbols);
    elf_image_close(&inner);
    return has_memory;
}

/* What a profile's summary needs to know of a stripped runtime. */
static bool add_landmarks(struct native_file *file)
{
    const struct module *module = file->module;
    if (module->runtime == RUNTIME_MONO)
        return mono_functions_add(&module->elf, &file->symbols);
    return module->runtime == RUNTIME_NONE || gc_functions_add(&module->elf, &file->symbols);
}

static void learn(struct native_file *file, struct symbol_context *context)
{
    const struct elf_image *own = &file->module->elf;
    bool has_debug = !elf_image_section(own, ".debug_info").bytes.size &&
                     debug_file_find(&file->debug, own, file->path, file->root, context);
    const struct elf_image *fullest = has_debug ? &file->debug.elf : own;
    bool has_symbols = elf_image_section(fullest, ".symtab").bytes.size;
    if (!elf_image_add_functions(own, &file->symbols) ||
        !add_mini_debug(file, &file->symbols, context->notes) ||
        (has_debug && !elf_image_add_functions(fullest, &file->symbols)) ||
        (!has_symbols && !add_landmarks(file))) {
        symbol_table_free(&file->symbols);
        note(context->notes, NOTE_OUT_OF_MEMORY,
             "%.*s has no names: its symbols do not fit in memory", SPAN_ARGS(file->path));
    }
    symbol_table_sort(&file->symbols);
    if (file->module->runtime == RUNTIME_NATIVE_AOT)
        aot_names_open(&file->managed, own, file->path, has_symbols, context->notes);
    debug_file_find_shared(&file->shared, fullest, file->root, context);
    close_fd(&file->root);
    bool has_dwarf = elf_image_section(fullest, ".debug_info").bytes.size ||
                     elf_image_section(fullest, ".zdebug_info").bytes.size;
    file->detail = has_dwarf ? DETAIL_DWARF : DETAIL_DEMANGLING;
    file->is_known = true;
}

static void open_parser(struct native_file *file, struct notes *notes)
{
    if (file->dwarf_lifetime < LONGEST_DWARF_LIFETIME)
        file->dwarf_lifetime =
            file->dwarf_lifetime ? 4 * file->dwarf_lifetime : FIRST_DWARF_LIFETIME;
    if (file->detail == DETAIL_DWARF)
        file->parser = native_details_open(file->debug.elf.elf ? file->debug.fd : file->module->fd,
                                           file->shared.elf.elf ? file->shared.fd : -1);
    else
        file->parser = native_details_open(-1, -1);
    if (file->parser < 0)
        note(notes, NOTE_PARSER_FAILED,
             "some native frames lack lines and have mangled names: their parser cannot start: %s; "
             "raise the limits on open files and processes",
             strerror(-file->parser));
}

/* Leaves the answers empty if there are none to be had, or no need for them. */
static void ask_parser(struct native_file *file, const struct pending_frame *frames, size_t count,
                       struct buffer *answers, struct notes *notes)
{
    SCOPED_BUFFER(questions);
    bool has_mangled = false;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = frames[i].address;
        const char *symbol = symbol_table_find(&file->symbols, address);
        size_t rank = VECTOR_RANK(&file->symbols.symbols, address);
        has_mangled |= symbol && symbol[0] == '_' && isupper((unsigned char)symbol[1]);
        native_details_add_question(
            &questions,
            (struct detail_question){address, symbol, aot_names_hold(&file->managed, address),
                                     rank ? file->symbols.symbols.items[rank - 1].start : 0});
    }
    for (; file->detail >= (has_mangled ? DETAIL_DEMANGLING : DETAIL_DWARF); file->detail--) {
        if (file->parser < 0)
            open_parser(file, notes);
        if (file->parser < 0 || sandbox_ask(file->parser, buffer_span(&questions), answers))
            return;
        close_fd(&file->parser);
        note(notes, NOTE_PARSER_FAILED,
             "%.*s %s: their parser could not run, crashed, or took over %d s; check the file, and "
             "the limits on processes and memory",
             SPAN_ARGS(file->path),
             file->detail == DETAIL_DWARF ? "lacks source lines" : "has mangled names",
             SANDBOX_CPU_SECONDS);
    }
}

static void resolve_native(struct profile *profile, const struct native_file *file,
                           struct pending_frame frame, const struct frame_details *details,
                           size_t count)
{
    struct profile_location location = {.address = frame.address, .mapping = file->mapping};
    for (size_t i = 0; i < count && details[i].name.size; i++) {
        if (i > 0 && !(location.inlined_into = profile_add_location(profile, location)))
            return;
        struct profile_function function = {.name = profile_add_string(profile, details[i].name)};
        function.system_name = profile_add_string(profile, details[i].system_name);
        function.file = profile_add_string(profile, details[i].path);
        location.function = profile_add_function(profile, function);
        location.line = details[i].line;
    }
    if (location.function)
        profile_replace_location(profile, frame.location, location);
}

static void resolve_frame(struct frames *frames, const struct native_file *file,
                          struct pending_frame frame, struct cursor *answers)
{
    const char *symbol = symbol_table_find(&file->symbols, frame.address);
    struct frame_details details[MAX_INLINE_DEPTH];
    size_t count = native_details_read_answer(answers, details);
    if (!count) {
        struct span name = span_from(symbol ? symbol : "");
        details[count++] = (struct frame_details){name, name, span_from(""), 0};
    }
    if (!aot_names_hold(&file->managed, frame.address)) {
        resolve_native(frames->profile, file, frame, details, count);
        return;
    }
    struct profile_location location = {
        .address = frame.address, .mapping = file->mapping, .line = details[0].line};
    aot_names_fill(&file->managed, frames, symbol, details[0].path.data, &location);
    if (location.function)
        profile_replace_location(frames->profile, frame.location, location);
}

static void resolve_file(struct native_file *file, struct symbol_context *context)
{
    if (!file->is_known)
        learn(file, context);
    module_note_change(file->module, file->path, context->notes);
    for (size_t done = 0; done < file->pending.count; done += BATCH_SIZE) {
        SCOPED_BUFFER(answers);
        const struct pending_frame *batch = file->pending.items + done;
        size_t left = file->pending.count - done, count = left < BATCH_SIZE ? left : BATCH_SIZE;
        ask_parser(file, batch, count, &answers, context->notes);
        struct cursor cursor = cursor_over(buffer_span(&answers));
        for (size_t i = 0; i < count; i++)
            resolve_frame(&context->frames, file, batch[i], &cursor);
    }
    VECTOR_FREE(&file->pending);
    file->used_at = clock_now();
}

void native_names_resolve(struct native_names *names, struct symbol_context *context)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (each, &names->busy) {
        struct native_file *file = *each;
        if (file->pending.count)
            resolve_file(file, context);
        file->is_busy = file->parser >= 0 && file->detail == DETAIL_DWARF &&
                        kept < MAX_OPEN_DWARF && clock_now() - file->used_at < file->dwarf_lifetime;
        if (file->is_busy)
            names->busy.items[kept++] = file;
        else
            close_parser(file);
    }
    names->busy.count = kept;
}
