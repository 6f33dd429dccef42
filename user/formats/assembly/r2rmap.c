#include "formats/assembly/r2rmap.h"

#include "formats/jitlog/perf_map.h"

static const char *read_signature(struct span digits, struct r2rmap *map)
{
    struct cursor cursor = cursor_over(digits);
    for (size_t i = 0; i < R2R_SIGNATURE_SIZE; i++) {
        int high = hex_digit_value(cursor_u8(&cursor)), low = hex_digit_value(cursor_u8(&cursor));
        cursor.failed |= high < 0 || low < 0;
        map->signature[i] = (char)(high * 16 + low);
    }
    map->has_signature = true;
    return cursor.failed || cursor_left(&cursor) ? "has a signature that is not 32 hex digits"
                                                 : NULL;
}

/* NULL, or what is wrong with the line. */
static const char *read_line(struct span line, struct r2rmap *map)
{
    struct map_row row;
    if (span_contains(line, "\r"))
        return "ends in a bare CR; save the file with LF or CRLF";
    if (!map_row_read(line, &row) || row.start > UINT32_MAX || row.size > UINT32_MAX)
        return "is not \"RVA LENGTH NAME\"";
    if (row.start == R2RMAP_SIGNATURE)
        return read_signature(row.name, map);
    if (row.start == R2RMAP_VERSION && !span_is(row.name, "0") && !span_is(row.name, "1"))
        return "has a format version other than 0 or 1";
    if (row.start >= R2RMAP_ABI ||
        symbol_table_add(&map->methods, row.start, (uint32_t)row.size, row.name, 0))
        return NULL;
    return "does not fit in memory";
}

bool r2rmap_read(struct span text, struct r2rmap *map, struct buffer *problem)
{
    if (span_starts_with(text, "\xff\xfe") || span_starts_with(text, "\xfe\xff")) {
        buffer_add_text(problem, "it is UTF-16, not UTF-8");
        return false;
    }
    struct cursor cursor = cursor_over(text);
    for (size_t number = 1; cursor_left(&cursor); number++) {
        struct span line = cursor_line(&cursor);
        const char *fault = line.size ? read_line(line, map) : NULL;
        if (fault) {
            buffer_printf(problem, "line %zu %s", number, fault);
            return false;
        }
    }
    symbol_table_sort(&map->methods);
    if (map->methods.symbols.count == 0)
        buffer_add_text(problem, "it lists no method");
    return map->methods.symbols.count > 0;
}

bool r2rmap_matches(const struct r2rmap *map, const struct r2r *image, struct buffer *problem)
{
    struct span expected = r2r_map_reference(image).signature;
    if (map->has_signature && expected.size && !span_equals(SPAN_OF(map->signature), expected)) {
        buffer_add_text(problem, "it is for another build: its signature is ");
        buffer_add_hex(problem, SPAN_OF(map->signature));
        buffer_add_text(problem, " and the image's is ");
        buffer_add_hex(problem, expected);
        return false;
    }
    /* The signature covers the IL, but neither the compiler nor its options. */
    VECTOR_FOR_EACH (method, &map->methods.symbols) {
        uint32_t start = (uint32_t)method->start, first;
        if (!r2r_find_function(image, start, &first) || r2r_function_start(image, first) != start ||
            r2r_function_end(image, first) - start > method->size) {
            buffer_printf(problem,
                          "it is for another build: the image has no method of %u bytes at %08X",
                          method->size, start);
            return false;
        }
    }
    return true;
}
