#include "runtimes/native_aot/aot_names.h"

#include "formats/csharp/method_name.h"
#include "formats/csharp/type_name.h"
#include "runtimes/native_aot/aot_symbol.h"
#include "runtimes/native_aot/aot_types.h"
#include "symbols/symbolizer.h"

void aot_names_open(struct aot_names *names, const struct elf_image *file, struct span path,
                    bool has_symbols, struct notes *notes)
{
    *names = (struct aot_names){.code = elf_image_section(file, "__managedcode"),
                                .unboxing_stubs = elf_image_section(file, "__unbox")};
    const char *problem = aot_image_open(&names->image, file);
    if (!problem && !aot_methods_read(&names->image, &names->methods))
        problem = "its NativeAOT tables do not fit in memory";
    if (!problem && !aot_image_names_methods(&names->image))
        problem = "it was published with StackTraceSupport=false";
    if (problem && has_symbols)
        note(notes, NOTE_SYMBOL_NAMES,
             "%.*s has its methods' names from their symbols, without parameters: %s",
             SPAN_ARGS(path), problem);
    else if (problem)
        note(notes, NOTE_IMAGE_UNNAMED,
             "%.*s has no names for its methods: %s; put %.*s.dbg beside it or on --symbol-path",
             SPAN_ARGS(path), problem, SPAN_ARGS(span_basename(path)));
}

void aot_names_close(struct aot_names *names)
{
    aot_image_close(&names->image);
    VECTOR_FREE(&names->methods.sorted);
}

static bool holds(struct elf_section section, uint64_t address)
{
    return address - section.address < section.size;
}

bool aot_names_hold(const struct aot_names *names, uint64_t address)
{
    return holds(names->code, address) || holds(names->unboxing_stubs, address);
}

void aot_names_fill(const struct aot_names *names, struct frames *frames, const char *symbol,
                    const char *source_file, struct profile_location *location)
{
    SCOPED_BUFFER(spelled);
    SCOPED_BUFFER(file);
    struct method_name name = {.system_name = span_from(symbol ? symbol : "")};
    struct span assembly = span_from("");
    const struct aot_method *method = aot_methods_find(&names->methods, location->address);
    if (holds(names->unboxing_stubs, location->address)) {
        buffer_add_text(&name.csharp, "stub: unboxing");
    } else if (method &&
               aot_metadata_spell_method(&names->image, &method->name, &spelled, &assembly)) {
        buffer_add_text(&spelled, aot_symbol_is_async(name.system_name) ? ASYNC_MARK : "");
        method_name_read(buffer_span(&spelled), &name);
    } else if (symbol) {
        aot_symbol_add_csharp(&names->image, name.system_name, &name.csharp, &assembly);
    }

    struct profile *profile = frames->profile;
    struct profile_function function = {.name =
                                            profile_add_string(profile, buffer_span(&name.csharp))};
    function.system_name =
        profile_add_string(profile, symbol ? span_from(symbol) : name.system_name);
    function.file = profile_add_text(profile, source_file ? source_file : "");
    location->function = profile_add_function(profile, function);
    buffer_free(&name.csharp);
    if (assembly.size) { /* an address would mean nothing in the assembly */
        buffer_printf(&file, "%.*s.dll", SPAN_ARGS(assembly));
        location->mapping = frames_mapping(frames, buffer_span(&file), span_from(""));
        location->address = 0;
    }
}

static void add_type(struct process_names *names, struct type_query type, struct buffer *csharp)
{
    uint64_t table = type.handle;
    struct process *process = names->loaded.process;
    struct aot_image *image = &names->memory.aot;
    VECTOR_FOR_EACH (mapping, &process->code.mappings) {
        SCOPED_BUFFER(name);
        uint64_t bias;
        if (!mapping_elf_bias(mapping, &bias) || mapping->module->runtime != RUNTIME_NATIVE_AOT)
            continue;
        if (!image->file)
            aot_image_open(image, &mapping->module->elf);
        struct clr memory = live_runtime_memory(process);
        if (image->file == &mapping->module->elf &&
            aot_spell_method_table(image, &memory, bias, table, &name)) {
            type_name_add_csharp(csharp, buffer_span(&name));
            return;
        }
    }
}

const struct code_namer native_aot_namer = {.add_type = add_type};
