#include "report/listing/source_file.h"

#include "base/cursor.h"
#include "base/text.h"
#include "base/values.h"
#include "report/short_name.h"
#include "system/file.h"

enum {
    MAX_SOURCE_SIZE = 16 << 20,
    MAX_PATH_SIZE = 4096,
    LONGEST_LINE = 160,
};

void source_file_free(struct source_file *file)
{
    buffer_free(&file->path);
    buffer_free(&file->text);
    VECTOR_FREE(&file->lines);
}

static void decode(struct buffer *out, struct span bytes)
{
    struct cursor cursor = cursor_over(bytes);
    if (cursor_accept(&cursor, "\xff\xfe")) {
        text_add_utf16(out, cursor_rest(&cursor));
    } else if (cursor_accept(&cursor, "\xfe\xff")) {
        SCOPED_BUFFER(swapped);
        while (cursor_left(&cursor) >= 2)
            buffer_add_uint(&swapped, __builtin_bswap16(cursor_u16(&cursor)), 2);
        text_add_utf16(out, buffer_span(&swapped));
        out->failed |= swapped.failed;
    } else {
        cursor_accept(&cursor, "\xef\xbb\xbf");
        buffer_add(out, cursor_rest(&cursor));
    }
}

/* All that end a line for the C# compiler. */
static bool accept_line_end(struct cursor *cursor)
{
    static const char *const ends[] = {"\r\n",     "\n",           "\r",
                                       "\xc2\x85", "\xe2\x80\xa8", "\xe2\x80\xa9"};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (cursor_accept(cursor, ends[i]))
            return true;
    return false;
}

void source_file_split(struct source_file *file, struct span bytes)
{
    decode(&file->text, bytes);
    for (struct cursor cursor = cursor_over(buffer_span(&file->text)); cursor_left(&cursor);) {
        struct span line = span_head(cursor_rest(&cursor), 0);
        for (; cursor_left(&cursor) && !accept_line_end(&cursor); line.size++)
            cursor_skip(&cursor, 1);
        file->failed |= !VECTOR_PUSH(&file->lines, line);
    }
    file->failed |= file->text.failed;
}

static bool is_source(struct span path)
{
    static const char *const endings[] = {".cs", ".fs",  ".fsx", ".vb", ".razor", ".cshtml", ".c",
                                          ".h",  ".cpp", ".hpp", ".cc", ".inl",   ".go",     ".rs"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (value_ends_with(path, endings[i]))
            return path.size <= MAX_PATH_SIZE;
    return false;
}

static bool try_path(struct source_file *file, const char *directory, struct span path)
{
    SCOPED_BUFFER(bytes);
    buffer_truncate(&file->path, 0);
    buffer_printf(&file->path, "%s%s%.*s", directory, *directory ? "/" : "", SPAN_ARGS(path));
    SCOPED_FD fd = file_open_regular(buffer_text(&file->path));
    if (fd < 0 || file_read_at(fd, 0, MAX_SOURCE_SIZE, &bytes) != 0)
        return false;
    source_file_split(file, buffer_span(&bytes));
    return true;
}

static bool try_ends(struct source_file *file, const char *directory, struct span path)
{
    for (; path.size; path = span_after(path, span_find(path, "/") + 1))
        if (path.data[0] != '/' && try_path(file, directory, path))
            return true;
    return false;
}

bool source_file_open(struct source_file *file, struct span path, const char *directory)
{
    SCOPED_BUFFER(plain);
    if (!is_source(path))
        return false;
    for (size_t i = 0; i < path.size; i++)
        buffer_add_byte(&plain, path.data[i] == '\\' ? '/' : path.data[i]);
    file->failed |= plain.failed;
    path = buffer_span(&plain);
    return (directory && try_ends(file, directory, path)) || try_path(file, "", path) ||
           try_ends(file, ".", path);
}

void source_file_add_line(const struct source_file *file, size_t number, struct buffer *out)
{
    SCOPED_BUFFER(printable);
    struct span line =
        number - 1 < file->lines.count ? file->lines.items[number - 1] : span_from("");
    while (line.size && strchr(" \t", line.data[line.size - 1]))
        line.size--;
    for (struct cursor cursor = cursor_over(line); cursor_left(&cursor);) {
        text_add_printable(&printable, cursor_until(&cursor, '\t'));
        buffer_add_text(&printable, cursor_left(&cursor) ? "    " : "");
    }
    short_name_add_cut(out, buffer_span(&printable), LONGEST_LINE);
    out->failed |= printable.failed;
}
