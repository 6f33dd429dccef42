/* pdb_lines PDB: answers each input line "TOKEN IL_OFFSET" with "TOKEN IL_OFFSET LINE FILE". */
#include "formats/assembly/pdb.h"
#include "system/file.h"

#include <fcntl.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    SCOPED_BUFFER(bytes);
    struct metadata pdb;
    if (count != 2 || file_read_all(AT_FDCWD, arguments[1], SIZE_MAX, &bytes) != 0 ||
        !metadata_open(buffer_span(&bytes), &pdb))
        return 1;
    for (char text[4096]; fgets(text, sizeof(text), stdin);) {
        SCOPED_BUFFER(file);
        struct cursor query = cursor_over(span_from(text));
        uint32_t token = (uint32_t)cursor_decimal(&query),
                 offset = (uint32_t)cursor_decimal(&query);
        uint32_t line = pdb_find_line(&pdb, token, offset, &file);
        printf("%u %u %u %s\n", token, offset, line, buffer_text(&file));
    }
    return 0;
}
