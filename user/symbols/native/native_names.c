#include "symbols/native/native_names.h"

#include "base/clock.h"
#include "base/compression.h"
#include "symbols/namer.h"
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
    frame_id frame; /* held */
};

struct native_file {
    struct native_names *owner;
    struct model *model;
    const struct module *module; /* NULL until a frame is in it */
    struct span path;            /* its own copy */
    int root; /* of the first process to be sampled in it, until the file is known */
    uint32_t space;
    VECTOR(struct pending_frame) pending;
    bool is_busy, is_known;
    struct symbol_table symbols;
    struct debug_file debug, shared;
    enum detail detail;
    int parser; /* the channel of its sandbox, or negative */
    int64_t used_at;
    int64_t dwarf_lifetime; /* after its last use */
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

static void release_pending(struct native_file *file)
{
    VECTOR_FOR_EACH (pending, &file->pending)
        model_release_frame(file->model, pending->frame);
    VECTOR_FREE(&file->pending);
}

static void close_file(void *data)
{
    struct native_file *file = data;
    if (!file->module)
        return;
    size_t kept = 0;
    VECTOR_FOR_EACH (each, &file->owner->busy)
        if (*each != file)
            file->owner->busy.items[kept++] = *each;
    file->owner->busy.count = kept;
    release_pending(file);
    close_fd(&file->parser);
    close_fd(&file->root);
    debug_file_close(&file->shared);
    debug_file_close(&file->debug);
    symbol_table_free(&file->symbols);
    free((char *)file->path.data);
}

void native_names_free(struct native_names *names)
{
    VECTOR_FREE(&names->busy);
}

static struct native_file *find_file(struct native_names *names, struct model *model,
                                     const struct frame_query *query)
{
    static const struct module_data_kind kind = {sizeof(struct native_file), NULL, close_file};
    const struct module *module = query->mapping->module;
    struct native_file *file = module_data(module, &kind);
    if (!file || file->module)
        return file;
    struct span path = mapping_path(query->mapping);
    char *copy = strndup(path.data, path.size);
    if (!copy)
        return NULL;
    *file = (struct native_file){
        .owner = names, .model = model, .module = module, .path = span_from(copy), .parser = -1};
    /* A process that went too fast to tell its root had its files in ours. */
    file->root = query->process->root >= 0 ? fcntl(query->process->root, F_DUPFD_CLOEXEC, 0)
                                           : open("/", O_PATH | O_CLOEXEC);
    return file;
}

static frame_id add_unnamed(struct native_file *file, uint64_t address)
{
    SCOPED_BUFFER(build_id);
    buffer_add_hex(&build_id, file->module->elf.build_id);
    struct frame frame = {.address = address, .space = model_space(file->model, &file->space)};
    frame.file = model_add_text(file->model, file->path);
    frame.build_id = model_add_text(file->model, buffer_span(&build_id));
    frame.name = frame_name_of_place(file->model, span_basename(file->path));
    return model_add_frame(file->model, frame);
}

frame_id native_names_locate(struct native_names *names, struct symbol_context *context,
                             const struct frame_query *query, uint64_t address)
{
    struct model *model = context->model;
    struct native_file *file = find_file(names, model, query);
    frame_id frame = file ? model_recall(model, file->space, address) : 0;
    if (frame || !file || !(frame = add_unnamed(file, address)))
        return frame;
    if (!model_frame_was_named(model, frame)) {
        if (!file->is_busy)
            file->is_busy = VECTOR_PUSH(&names->busy, file);
        if (!file->is_busy || !VECTOR_PUSH(&file->pending, (struct pending_frame){address, frame}))
            return 0;
        model_hold_frame(model, frame);
    }
    model_remember(model, &file->space, address, frame);
    return frame;
}

static bool is_managed(const struct native_file *file, uint64_t address)
{
    const struct file_namer *namer = file->module->kind->namer;
    return namer && namer->is_managed && namer->is_managed(file->module, address);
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

static void learn(struct native_file *file, struct symbol_context *context)
{
    const struct elf_image *own = &file->module->elf;
    const struct file_namer *namer = file->module->kind->namer;
    bool has_debug = !elf_image_section(own, ".debug_info").bytes.size &&
                     debug_file_find(&file->debug, own, file->path, file->root, context);
    const struct elf_image *fullest = has_debug ? &file->debug.elf : own;
    bool has_symbols = elf_image_section(fullest, ".symtab").bytes.size;
    if (!elf_image_add_functions(own, &file->symbols) ||
        !add_mini_debug(file, &file->symbols, context->notes) ||
        (has_debug && !elf_image_add_functions(fullest, &file->symbols)) ||
        (!has_symbols && namer && namer->add_landmarks &&
         !namer->add_landmarks(own, &file->symbols))) {
        symbol_table_free(&file->symbols);
        note(context->notes, NOTE_OUT_OF_MEMORY,
             "%.*s has no names: its symbols do not fit in memory", SPAN_ARGS(file->path));
    }
    symbol_table_sort(&file->symbols);
    if (namer && namer->check_managed)
        namer->check_managed(file->module, file->path, has_symbols, context->notes);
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
            (struct detail_question){address, symbol, is_managed(file, address),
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

/* `frame` has its address and file. The details are a function, and then those inlined in it. */
static frame_id add_inlined(struct model *model, struct frame frame,
                            const struct frame_details *details, size_t count)
{
    frame_id innermost = 0;
    for (size_t i = 0; i < count && details[i].name.size; i++) {
        frame.inlined_into = innermost;
        frame.name = model_add_text(model, details[i].name);
        frame.system_name = model_add_text(model, details[i].system_name);
        frame.source = model_add_text(model, details[i].path);
        frame.line = details[i].line;
        if (!(innermost = model_add_frame(model, frame)))
            break;
    }
    return innermost;
}

static void resolve_frame(const struct native_file *file, struct pending_frame pending,
                          struct cursor *answers)
{
    struct model *model = file->model;
    const char *symbol = symbol_table_find(&file->symbols, pending.address);
    struct frame_details details[MAX_INLINE_DEPTH];
    size_t count = native_details_read_answer(answers, details);
    if (!count) {
        struct span name = span_from(symbol ? symbol : "");
        details[count++] = (struct frame_details){name, name, span_from(""), 0};
    }
    struct frame unnamed = model_frame(model, pending.frame);
    struct frame frame = {
        .address = pending.address, .file = unnamed.file, .build_id = unnamed.build_id};
    if (model_frame_was_named(model, pending.frame))
        return;
    if (!is_managed(file, pending.address)) {
        model_name_frame(model, pending.frame, add_inlined(model, frame, details, count));
        return;
    }
    frame.source = model_add_text(model, details[0].path);
    frame.line = details[0].line;
    file->module->kind->namer->name_managed(file->module, model, symbol, &frame);
    model_name_frame(model, pending.frame, model_add_frame(model, frame));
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
            resolve_frame(file, batch[i], &cursor);
    }
    release_pending(file);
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
