#include "symbols/native_names.h"

#include "native/demangle.h"

struct native_file {
    struct symbol_table symbols;
    struct id_map locations;
    uint32_t mapping;
};

void native_names_free(struct native_names *names)
{
    size_t position = 0;
    for (struct native_file *file; (file = id_map_next_pointer(&names->files, &position));) {
        symbol_table_free(&file->symbols);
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
    file = calloc(1, sizeof(*file));
    if (!file || !id_map_put_pointer(&names->files, module->id, file)) {
        free(file);
        return NULL;
    }
    file->mapping =
        frames_mapping(&context->frames, mapping_path(query->mapping), module->elf.build_id);
    if (!elf_image_add_functions(&module->elf, &file->symbols)) {
        symbol_table_free(&file->symbols);
        note(context->notes, "%s has no names: its symbols do not fit in memory",
             query->mapping->path);
    }
    symbol_table_sort(&file->symbols);
    return file;
}

uint32_t native_names_locate(struct native_names *names, struct symbol_context *context,
                             const struct frame_query *query, uint64_t address)
{
    struct native_file *file = find_file(names, context, query);
    uint32_t location = file ? (uint32_t)id_map_get(&file->locations, address) : 0;
    if (location || !file)
        return location;
    const char *symbol = symbol_table_find(&file->symbols, address);
    if (symbol) {
        SCOPED_BUFFER(name);
        demangle_add(&name, symbol);
        location =
            frames_named(&context->frames, file->mapping, buffer_span(&name), span_from(symbol));
    } else {
        location = frames_unnamed(&context->frames, file->mapping,
                                  span_basename(mapping_path(query->mapping)), address);
    }
    if (location)
        id_map_put(&file->locations, address, location);
    return location;
}
