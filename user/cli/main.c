#include "cli/help.h"
#include "cli/record.h"
#include "cli/symbols.h"

#include <string.h>

int main(int count, char **arguments)
{
    const char *first = count > 1 ? arguments[1] : "";
    if (strcmp(first, "--version") == 0)
        return help_print_version();
    if (strcmp(first, "help") == 0)
        return help_print();
    if (strcmp(first, "symbols") == 0)
        return symbols_main(count - 1, arguments + 1);
    if (strcmp(first, "record") == 0)
        return record_main(count - 1, arguments + 1);
    return record_main(count, arguments);
}
