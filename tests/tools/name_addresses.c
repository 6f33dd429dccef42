/*
 * name_addresses PID: names each hexadecimal address of its input from a .NET process's memory and
 * images alone, as "NAME<tab>SYSTEM_NAME<tab>MAPPING".
 */
#include "base/clock.h"
#include "tests/tools/live_process.h"

#include <stdio.h>

int main(int count, char **arguments)
{
    static struct live_process live;
    if (count != 2 || !live_process_open_managed(&live, arguments[1]))
        return 1;
    const struct model *model = &live.model;
    for (char text[64]; fgets(text, sizeof(text), stdin);) {
        struct frame_query query = {.process = &live.process,
                                    .address = strtoull(text, NULL, 16),
                                    .time = (uint64_t)clock_now()};
        query.mapping = address_space_find(&live.process.code, query.address);
        frame_id id = symbolizer_locate(&live.symbolizer, &live.names, &query);
        live_process_resolve(&live);
        struct frame frame = model_frame(model, id);
        printf("%s\t%s\t%s\n", model_text(model, frame.name).data,
               model_text(model, frame.system_name).data, model_text(model, frame.file).data);
    }
    process_names_close(&live.names);
    return 0;
}
