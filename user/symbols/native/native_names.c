#include "symbols/native/native_names.h"

#include "base/clock.h"
#include "process/mapped_files.h"
#include "symbols/late_files.h"
#include "symbols/native/native_details.h"
#include "symbols/native/native_reader.h"
#include "symbols/search/lookup.h"

/* Opening DWARF is slow, and open DWARF is large. It stays longer each time it is needed again. */
#define FIRST_DWARF_LIFETIME (10 * SECOND)
#define LONGEST_DWARF_LIFETIME (640 * SECOND)

enum {
    MAX_OPEN_DWARF = 4,
};

struct pending_frame {
    uint64_t address;
    frame_id frame; /* held */
};

struct native_file {
    struct job job;
    enum {
        IDLE,
        LEARNING,
        ASKING,
    } state;
    /* The job's, until it is finished. While it asks, the symbols may be read. */
    struct native_reader reader;
    struct native_question questions[NATIVE_BATCH_SIZE];
    size_t question_count;
    struct buffer answers;

    struct native_names *owner;
    struct symbol_context *context; /* NULL until a frame is in it */
    uint32_t space;
    struct lookup lookup;
    struct debug_files found; /* until the reader takes them */
    /* They stay while a debug file may still come. The module is held while there are any. */
    VECTOR(struct pending_frame) pending;
    size_t answered, wanted; /* of them */
    bool is_busy, is_known, has_found;
    int64_t used_at;
    int64_t dwarf_lifetime; /* after its last use */
};

static void release_companion(struct native_file *file)
{
    if (file->reader.companion)
        module_release(file->reader.companion);
    file->reader.companion = NULL;
}

static void release_pending(struct native_file *file)
{
    if (file->pending.count)
        module_release(file->reader.module);
    VECTOR_FOR_EACH (pending, &file->pending)
        model_release_frame(file->context->model, pending->frame);
    VECTOR_FREE(&file->pending);
    file->answered = file->wanted = 0;
}

static void close_file(void *data)
{
    struct native_file *file = data;
    if (!file->context)
        return;
    size_t kept = 0;
    VECTOR_FOR_EACH (each, &file->owner->busy)
        if (*each != file)
            file->owner->busy.items[kept++] = *each;
    file->owner->busy.count = kept;
    release_pending(file);
    lookup_free(&file->lookup);
    debug_files_close(&file->found);
    native_reader_free(&file->reader);
    free((char *)file->reader.path.data);
}

void native_names_free(struct native_names *names)
{
    VECTOR_FREE(&names->busy);
}

/* Without a name. */
static struct frame frame_at(const struct native_file *file, uint64_t address)
{
    SCOPED_BUFFER(build_id);
    struct model *model = file->context->model;
    buffer_add_hex(&build_id, file->reader.module->elf.build_id);
    struct frame frame = {.address = address, .file = model_add_text(model, file->reader.path)};
    frame.build_id = model_add_text(model, buffer_span(&build_id));
    return frame;
}

static bool is_managed(const struct native_file *file, uint64_t address)
{
    const struct file_namer *namer = file->reader.module->kind->namer;
    return namer && namer->is_managed && namer->is_managed(file->reader.module, address);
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

static void name_frame(const struct native_file *file, struct pending_frame pending,
                       struct cursor *answers)
{
    struct model *model = file->context->model;
    const struct module *module = file->reader.module;
    const char *symbol = symbol_table_find(&file->reader.symbols, pending.address);
    struct frame_details details[MAX_INLINE_DEPTH];
    size_t count = native_details_read_answer(answers, details);
    if (!count) {
        struct span name = span_from(symbol ? symbol : "");
        details[count++] = (struct frame_details){name, name, span_from(""), 0};
    }
    struct frame frame = frame_at(file, pending.address);
    if (!is_managed(file, pending.address)) {
        model_name_frame(model, pending.frame, add_inlined(model, frame, details, count));
        return;
    }
    frame.source = model_add_text(model, details[0].path);
    frame.line = details[0].line;
    module->kind->namer->name_managed(module, model, symbol, &frame);
    model_name_frame(model, pending.frame, model_add_frame(model, frame));
}

/* What will have no name is known only when no debug file can come any more. */
static void check_managed(struct native_file *file)
{
    const struct native_reader *reader = &file->reader;
    const struct file_namer *namer = reader->module->kind->namer;
    struct notes early = {0};
    if (namer && namer->check_managed)
        namer->check_managed(
            reader->module, reader->path, reader->has_symtab,
            lookup_is_pending(&file->lookup) || file->has_found ? &early : file->context->notes);
    notes_free(&early);
}

static void run(struct job *job)
{
    struct native_file *file = (struct native_file *)job;
    if (file->state == LEARNING)
        native_reader_learn(&file->reader);
    else
        native_reader_ask(&file->reader, file->questions, file->question_count, &file->answers);
}

static void advance(struct native_file *file);

static void finish(struct job *job)
{
    struct native_file *file = (struct native_file *)job;
    file->context->local_jobs--;
    file->context->parser_jobs -= file->state == ASKING;
    notes_move(file->context->notes, &file->reader.notes);
    if (file->state == LEARNING) {
        file->is_known = true;
        release_companion(file);
        check_managed(file);
    }
    struct cursor answers = cursor_over(buffer_span(&file->answers));
    for (size_t i = 0; file->state == ASKING && i < file->question_count; i++)
        name_frame(file, file->pending.items[file->answered++], &answers);
    buffer_free(&file->answers);
    file->state = IDLE;
    file->used_at = clock_now();
    advance(file);
}

static void submit(struct native_file *file, bool asks)
{
    static const struct job_kind learning = {run, finish, 4, 2, false};
    static const struct job_kind asking = {run, finish, 4, 2, false};
    file->state = asks ? ASKING : LEARNING;
    file->job.kind = asks ? &asking : &learning;
    file->context->local_jobs++;
    file->context->parser_jobs += asks;
    workers_submit(file->context->modules->workers, &file->job);
}

static void ask(struct native_file *file)
{
    size_t left = file->pending.count - file->answered;
    file->question_count = left < NATIVE_BATCH_SIZE ? left : NATIVE_BATCH_SIZE;
    for (size_t i = 0; i < file->question_count; i++) {
        uint64_t address = file->pending.items[file->answered + i].address;
        file->questions[i] = (struct native_question){address, is_managed(file, address)};
    }
    if (file->reader.parser < 0 && file->dwarf_lifetime < LONGEST_DWARF_LIFETIME)
        file->dwarf_lifetime =
            file->dwarf_lifetime ? 4 * file->dwarf_lifetime : FIRST_DWARF_LIFETIME;
    submit(file, true);
}

static size_t count_open_dwarf(const struct native_names *names)
{
    size_t count = 0;
    VECTOR_FOR_EACH (each, &names->busy)
        count += (*each)->state == IDLE && (*each)->reader.parser >= 0;
    return count;
}

static void rest(struct native_file *file)
{
    module_note_change(file->reader.module, file->reader.path, file->context->notes);
    if (file->reader.detail != DETAIL_DWARF || count_open_dwarf(file->owner) > MAX_OPEN_DWARF)
        native_reader_close_parser(&file->reader);
    if (file->reader.has_lack) /* later samples get new frames, which are asked for again */
        file->space = 0;
    file->reader.has_lack = false;
    if (file->answered == file->pending.count && !lookup_is_pending(&file->lookup))
        release_pending(file);
}

static void advance(struct native_file *file)
{
    if (file->state != IDLE || !file->pending.count ||
        (!file->is_known && !file->has_found && file->lookup.local_attempts))
        return;
    if (file->has_found) {
        debug_files_close(&file->reader.debug);
        file->reader.debug = file->found;
        file->found = (struct debug_files){0};
        file->has_found = file->is_known = false;
        file->answered = 0;
    }
    if (!file->is_known) {
        file->wanted = file->pending.count;
        submit(file, false);
        return;
    }
    while (file->answered < file->wanted &&
           !native_reader_can_add(&file->reader, file->reader.detail,
                                  file->pending.items[file->answered].address))
        name_frame(file, file->pending.items[file->answered++], &(struct cursor){0});
    if (file->answered < file->wanted)
        ask(file);
    else
        rest(file);
}

static bool search(const void *owner, struct span path, struct finder *finder, void *zeroed)
{
    return debug_files_find(zeroed, ((const struct native_file *)owner)->reader.module->bytes, path,
                            finder);
}

static void drop(void *result)
{
    debug_files_close(result);
}

static void take(void *owner, void *result, struct symbol_context *context)
{
    struct native_file *file = owner;
    (void)context;
    if (result) {
        file->found = *(struct debug_files *)result;
        file->has_found = true;
    } else if (file->state != LEARNING && file->is_known) {
        check_managed(file);
    }
    advance(file);
}

static void hold(void *owner, bool is_held)
{
    const struct module *module = ((struct native_file *)owner)->reader.module;
    if (is_held)
        module_hold(module);
    else
        module_release(module);
}

static struct native_file *find_file(struct native_names *names, struct symbol_context *context,
                                     const struct frame_query *query)
{
    static const struct module_data_kind data = {sizeof(struct native_file), NULL, close_file};
    static const struct lookup_kind sought = {sizeof(struct debug_files), search, drop, take, hold};
    struct mapping *mapping = query->mapping;
    struct native_file *file = module_data(mapping->module, &data);
    if (file && !file->context) {
        struct span path = mapping_path(mapping);
        char *copy = strndup(path.data, path.size);
        if (!copy)
            return NULL;
        *file = (struct native_file){
            .job.lane = (uint64_t)query->process->pid,
            .reader = {.module = mapping->module, .path = span_from(copy), .parser = -1},
            .owner = names,
            .context = context};
    }
    if (file && mapping->generation != context->generation &&
        lookup_offer(&file->lookup,
                     (struct lookup_offer){&sought, file, query->process, mapping_path(mapping)},
                     context))
        file->space = 0;
    mapping->generation = context->generation;
    return file;
}

static void hold_companion(struct native_file *file, struct process *process)
{
    const struct file_namer *namer = file->reader.module->kind->namer;
    if (file->is_known || !namer || !namer->companion_name)
        return;
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%.*s%s", SPAN_ARGS(span_directory(file->reader.path)),
                  namer->companion_name);
    const struct module *companion =
        modules_open_path(file->context->modules, process, buffer_text(&path));
    file->reader.companion = companion ? module_hold(companion) : NULL;
}

frame_id native_names_locate(struct native_names *names, struct symbol_context *context,
                             const struct frame_query *query, uint64_t address)
{
    struct model *model = context->model;
    struct native_file *file = find_file(names, context, query);
    frame_id frame = file ? model_recall(model, file->space, address) : 0;
    if (frame || !file)
        return frame;
    struct frame unnamed = frame_at(file, address);
    unnamed.space = model_space(model, &file->space);
    unnamed.name = frame_name_of_place(model, span_basename(file->reader.path));
    if ((frame = model_add_frame(model, unnamed)) && !model_frame_was_named(model, frame)) {
        if (!file->is_busy)
            file->is_busy = VECTOR_PUSH(&names->busy, file);
        if (!file->is_busy || !VECTOR_PUSH(&file->pending, (struct pending_frame){address, frame}))
            return 0;
        model_hold_frame(model, frame);
        if (file->pending.count == 1) {
            module_hold(file->reader.module);
            hold_companion(file, query->process);
        }
        /* The slow start of a file is made at once, so that little is left for the end. */
        if (!file->is_known || file->has_found)
            advance(file);
    }
    model_remember(model, &file->space, address, frame);
    return frame;
}

void native_names_resolve(struct native_names *names)
{
    VECTOR_FOR_EACH (each, &names->busy) {
        (*each)->wanted = (*each)->pending.count;
        advance(*each);
    }
    size_t kept = 0;
    VECTOR_FOR_EACH (each, &names->busy) {
        struct native_file *file = *each;
        file->is_busy = file->pending.count || (file->reader.parser >= 0 &&
                                                clock_now() - file->used_at < file->dwarf_lifetime);
        if (file->is_busy)
            names->busy.items[kept++] = file;
        else
            native_reader_close_parser(&file->reader);
    }
    names->busy.count = kept;
}

void native_names_make_do(struct native_names *names, struct notes *notes)
{
    struct late_files unread = {0}, unparsed = {0};
    VECTOR_FOR_EACH (each, &names->busy) {
        struct native_file *file = *each;
        if (file->answered >= file->wanted)
            continue;
        late_files_add(file->is_known ? &unparsed : &unread, file->reader.path);
        for (size_t i = file->answered; file->is_known && i < file->wanted; i++)
            if (!model_frame_was_named(file->context->model, file->pending.items[i].frame))
                name_frame(file, file->pending.items[i], &(struct cursor){0});
    }
    late_files_note(&unread, "have no names: their symbols were not read in time; ", notes);
    late_files_note(&unparsed,
                    "lack lines, or have mangled names: their debug data was not read in time; ",
                    notes);
}
