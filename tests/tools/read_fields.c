/*
 * read_fields PID HANDLE: for each line "TYPE STATIC [FIELD]" of its input, prints the word or the
 * string that is there, or "none". The types are in the module of the type with that hexadecimal
 * handle, or in the core library. For a thread static, it prints the sum over all threads.
 */
#include "base/text.h"
#include "runtimes/coreclr/clr_fields.h"
#include "runtimes/coreclr/clr_threads.h"
#include "runtimes/coreclr/live_runtime.h"
#include "tests/tools/live_process.h"

#include <stdio.h>

static uint64_t sum_over_threads(const struct clr *clr, struct clr_thread_path path)
{
    struct id_map threads = {0};
    uint64_t sum = 0;
    size_t position = 0;
    clr_add_threads(clr, &threads);
    for (uint64_t word; (word = id_map_next(&threads, &position)); sum += word)
        for (size_t i = 0; i < path.count && word; i++)
            word = clr_pointer(clr, word + path.offsets[i]);
    id_map_free(&threads);
    return sum;
}

static void print_word(const struct clr *clr, uint64_t word)
{
    SCOPED_BUFFER(units);
    SCOPED_BUFFER(text);
    if (clr_add_string(clr, word, 100, &units, &(uint32_t){0}))
        text_add_utf16(&text, buffer_span(&units));
    else
        buffer_printf(&text, "%llu", (unsigned long long)word);
    puts(buffer_text(&text));
}

static void print_value(const struct clr *clr, uint64_t type, const char *name, const char *path)
{
    struct clr_thread_path of_thread = clr_thread_static(clr, type, name);
    uint64_t place = clr_static_address(clr, type, name), word = clr_pointer(clr, place);
    if (of_thread.count)
        print_word(clr, sum_over_threads(clr, of_thread));
    else if (!place || (*path && !clr_field_offset(clr, clr_type_of(clr, word), path)))
        puts("none");
    else
        print_word(clr, *path ? clr_read_field(clr, word, path) : word);
}

int main(int count, char **arguments)
{
    static struct live_process live;
    struct live_runtime *runtime = count == 3 && live_process_open_managed(&live, arguments[1])
                                       ? live_runtime_open(&live.names)
                                       : NULL;
    uint64_t handle = runtime ? strtoull(arguments[2], NULL, 16) : 0;
    struct clr_definition own;
    if (!runtime || !clr_find_definition(&runtime->clr, handle, &own))
        return 1;
    const struct clr *clr = &runtime->clr;
    for (char line[512]; fgets(line, sizeof(line), stdin);) {
        char name[128], field[128], path[128] = "";
        if (sscanf(line, "%127s %127s %127s", name, field, path) < 2)
            return 1;
        uint64_t type = clr_find_type(clr, own.module, name);
        print_value(clr, type ? type : clr_find_type(clr, clr_core_module(clr, handle), name),
                    field, path);
    }
    return 0;
}
