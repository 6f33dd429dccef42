/*
 * name_addresses PID: names each hexadecimal address of its input from a .NET process's memory and
 * images alone, as "NAME<tab>SYSTEM_NAME<tab>MAPPING".
 */
#include "base/clock.h"
#include "process/mapped_files.h"
#include "process/procfs.h"
#include "runtimes/runtimes.h"
#include "symbols/symbolizer.h"

#include <stdio.h>

static void name_all(struct symbolizer *symbolizer, struct process *process)
{
    const struct model *model = symbolizer->context.model;
    struct process_names names;
    process_names_init(&names, &symbolizer->context, &symbolizer->images, process);
    process_names_set_namer(&names,
                            runtime_find(symbolizer->context.modules, process).runtime->namer);
    for (char text[64]; fgets(text, sizeof(text), stdin);) {
        struct frame_query query = {
            .process = process, .address = strtoull(text, NULL, 16), .time = (uint64_t)clock_now()};
        query.mapping = address_space_find(&process->code, query.address);
        frame_id id = symbolizer_locate(symbolizer, &names, &query);
        for (symbolizer_resolve(symbolizer); symbolizer_is_busy(symbolizer, 0);)
            workers_wait(symbolizer->context.modules->workers, INT64_MAX);
        struct frame frame = model_frame(model, id);
        printf("%s\t%s\t%s\n", model_text(model, frame.name).data,
               model_text(model, frame.system_name).data, model_text(model, frame.file).data);
    }
    process_names_close(&names);
}

int main(int count, char **arguments)
{
    static struct model model;
    static struct notes notes;
    static struct workers workers;
    static struct modules modules;
    static struct symbol_options options = {.sources = 1 << SOURCE_MEMORY | 1 << SOURCE_IMAGE};
    static struct symbolizer symbolizer;
    static struct process process;
    SCOPED_BUFFER(maps);
    modules_init(&modules, &notes, runtimes_classify, &workers);
    if (!workers_open(&workers) || !symbolizer_init(&symbolizer, &options, &modules, &model, NULL))
        return 1;
    process_init(&process, count == 2 ? (int)strtol(arguments[1], NULL, 10) : 0);
    if (!process_open(&process) || !procfs_read(process.directory, "maps", &maps) ||
        !address_space_read(&process.code, buffer_span(&maps), true, &modules.paths))
        return 1;
    VECTOR_FOR_EACH (mapping, &process.code.mappings)
        modules_open(&modules, &process, mapping);
    name_all(&symbolizer, &process);
    return 0;
}
