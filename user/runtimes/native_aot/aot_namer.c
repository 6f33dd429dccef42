/* Names the managed code of a NativeAOT file, and the types of a process that runs one. */
#include "formats/csharp/method_name.h"
#include "formats/csharp/type_name.h"
#include "runtimes/gc/gc_functions.h"
#include "runtimes/native_aot/aot_methods.h"
#include "runtimes/native_aot/aot_symbol.h"
#include "runtimes/native_aot/aot_types.h"
#include "runtimes/native_aot/native_aot.h"

struct aot_file {
    struct elf_section code, unboxing_stubs;
    struct aot_image image;
    const char *problem;
    struct aot_methods methods; /* once check_managed has read them */
    bool has_tried, has_methods;
};

static void open_file(const struct module *module, void *zeroed)
{
    struct aot_file *names = zeroed;
    names->code = elf_image_section(&module->elf, "__managedcode");
    names->unboxing_stubs = elf_image_section(&module->elf, "__unbox");
    names->problem = aot_image_open(&names->image, &module->elf);
}

static void close_file(void *data)
{
    struct aot_file *names = data;
    aot_image_close(&names->image);
    VECTOR_FREE(&names->methods.sorted);
}

static const struct module_data_kind file_kind = {sizeof(struct aot_file), open_file, close_file};

static void check_managed(const struct module *module, struct span path, bool has_symbols,
                          struct notes *notes)
{
    struct aot_file *names = module_data(module, &file_kind);
    const char *problem = names ? names->problem : NULL;
    if (names && !problem && !names->has_tried)
        names->has_methods = aot_methods_read(&names->image, &names->methods);
    if (names)
        names->has_tried = true;
    if (!problem && (!names || !names->has_methods))
        problem = "its NativeAOT tables do not fit in memory";
    if (!problem && !aot_image_names_methods(&names->image))
        problem = "it was published with StackTraceSupport=false";
    if (problem && has_symbols)
        note(notes, NOTE_SYMBOL_NAMES,
             "%.*s has its methods' names from their symbols, without parameters: %s",
             SPAN_ARGS(path), problem);
    else if (problem)
        note(notes, NOTE_IMAGE_UNNAMED,
             "%.*s has no names for its methods: %s; put %.*s.dbg next to it or on --symbol-path",
             SPAN_ARGS(path), problem, SPAN_ARGS(span_basename(path)));
}

static bool holds(struct elf_section section, uint64_t address)
{
    return address - section.address < section.size;
}

static bool is_managed(const struct module *module, uint64_t address)
{
    const struct aot_file *names = module_data(module, &file_kind);
    return names && (holds(names->code, address) || holds(names->unboxing_stubs, address));
}

static void name_managed(const struct module *module, struct model *model, const char *symbol,
                         struct frame *frame)
{
    const struct aot_file *names = module_data(module, &file_kind);
    SCOPED_BUFFER(spelled);
    SCOPED_BUFFER(file);
    struct method_name name = {.system_name = span_from(symbol ? symbol : "")};
    struct span assembly = span_from("");
    const struct aot_method *method = aot_methods_find(&names->methods, frame->address);
    if (holds(names->unboxing_stubs, frame->address)) {
        buffer_add_text(&name.csharp, "stub: unboxing");
    } else if (method &&
               aot_metadata_spell_method(&names->image, &method->name, &spelled, &assembly)) {
        buffer_add_text(&spelled, aot_symbol_is_async(name.system_name) ? ASYNC_MARK : "");
        method_name_read(buffer_span(&spelled), &name);
    } else if (symbol) {
        aot_symbol_add_csharp(&names->image, name.system_name, &name.csharp, &assembly);
    }

    frame->name = model_add_text(model, buffer_span(&name.csharp));
    frame->system_name = model_add_text(model, symbol ? span_from(symbol) : name.system_name);
    buffer_free(&name.csharp);
    if (assembly.size) { /* an address would mean nothing in the assembly */
        buffer_printf(&file, "%.*s.dll", SPAN_ARGS(assembly));
        frame->file = model_add_text(model, buffer_span(&file));
        frame->address = frame->build_id = 0;
    }
}

const struct file_namer native_aot_file_namer = {
    .add_landmarks = gc_functions_add,
    .check_managed = check_managed,
    .is_managed = is_managed,
    .name_managed = name_managed,
};

/* By the tables of the file whose GC is followed. */
static void add_type(struct process_names *names, struct type_query type, struct buffer *csharp)
{
    SCOPED_BUFFER(name);
    struct mapped_module file = process_next_module(names->process, native_aot_is_in, &(size_t){0});
    const struct aot_file *tables = file.module ? module_data(file.module, &file_kind) : NULL;
    struct remote_memory memory = remote_memory_of(names->process);
    if (tables && aot_spell_method_table(&tables->image, &memory, file.bias, type.handle, &name))
        type_name_add_csharp(csharp, buffer_span(&name));
}

const struct code_namer native_aot_namer = {.add_type = add_type};
