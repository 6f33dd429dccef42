/*
 * name_addresses PID: names each hexadecimal address of its input from a .NET process's memory and
 * images alone, as "NAME<tab>SYSTEM_NAME<tab>MAPPING".
 */
#include "base/clock.h"
#include "process/procfs.h"
#include "runtimes/runtimes.h"
#include "symbols/symbolizer.h"

#include <stdio.h>

static void name_all(struct symbolizer *symbolizer, struct process *process)
{
    const struct profile *profile = symbolizer->context.frames.profile;
    struct process_names names;
    process_names_init(&names, symbolizer, process);
    names.namer = runtime_find(symbolizer->context.modules, process).runtime->namer;
    for (char text[64]; fgets(text, sizeof(text), stdin);) {
        struct frame_query query = {
            .process = process, .address = strtoull(text, NULL, 16), .time = (uint64_t)clock_now()};
        query.mapping = address_space_find(&process->code, query.address);
        uint32_t id = symbolizer_locate(symbolizer, &names, &query);
        symbolizer_resolve(symbolizer);
        struct profile_location location = profile_location(profile, id);
        struct profile_function function = profile_function(profile, location.function);
        printf("%s\t%s\t%s\n", profile_string(profile, function.name),
               profile_string(profile, function.system_name),
               profile_string(profile, profile_mapping(profile, location.mapping).file));
    }
    process_names_close(&names);
}

int main(int count, char **arguments)
{
    static struct profile profile;
    static struct notes notes;
    static struct modules modules = {.notes = &notes};
    static struct symbol_options options = {.sources = 1 << SOURCE_MEMORY | 1 << SOURCE_IMAGE};
    static struct symbolizer symbolizer = {
        .context = {
            .options = &options, .modules = &modules, .notes = &notes, .frames.profile = &profile}};
    static struct process process;
    SCOPED_BUFFER(maps);
    process_init(&process, count == 2 ? (int)strtol(arguments[1], NULL, 10) : 0);
    if (!process_open(&process) || !procfs_read(process.directory, "maps", &maps) ||
        !address_space_read(&process.code, buffer_span(&maps), true, &modules.paths))
        return 1;
    VECTOR_FOR_EACH (mapping, &process.code.mappings)
        modules_open(&modules, &process, mapping);
    name_all(&symbolizer, &process);
    return 0;
}
