/* kernel_frame ADDRESS: prints the name and the address of the frame for a hexadecimal address. */
#include "kernel/programs.h"
#include "symbols/symbolizer.h"

#include <stdio.h>

int main(int count, char **arguments)
{
    static struct model model;
    static struct modules modules;
    static struct symbol_options options;
    static struct symbolizer symbolizer;
    static struct programs programs;
    struct program_options idle = {.stack_entries = 1, .ring_size = 64 << 10};
    if (count != 2 || !programs_load(&programs, idle) ||
        !symbolizer_init(&symbolizer, &options, &modules, &model, &programs))
        return 1;
    uint64_t address = strtoull(arguments[1], NULL, 16);
    struct frame frame = model_frame(&model, symbolizer_locate_in_kernel(&symbolizer, address));
    printf("%s %llx\n", model_text(&model, frame.name).data, (unsigned long long)frame.address);
    return 0;
}
