#include "report/screen.h"

#include "report/short_name.h"

#include <math.h>

enum {
    SCREEN_HEIGHT = 50,
    ROWS_OF_ONE_TYPE = 20,
    PIPE_WIDTH = 200,
    LONGEST_NAME = 120, /* of one that does not fit however it is spelled */
};

void screen_print(struct screen *screen, enum ink ink, const char *format, ...)
{
    static const int codes[] = {
        [INK_BOLD] = 1, [INK_FAINT] = 2, [INK_RED] = 31, [INK_GREEN] = 32, [INK_YELLOW] = 33};
    bool is_coloured = screen->options->has_colour && ink != INK_PLAIN;
    if (is_coloured)
        buffer_printf(&screen->text, "\033[%dm", codes[ink]);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&screen->text, format, arguments);
    va_end(arguments);
    if (is_coloured)
        buffer_add_text(&screen->text, "\033[0m");
}

static void end_line(struct screen *screen, struct screen_line line)
{
    buffer_add_byte(&screen->text, '\n');
    line.end = screen->text.size;
    screen->text.failed |= !VECTOR_PUSH(&screen->lines, line);
}

void screen_end_line(struct screen *screen)
{
    end_line(screen, (struct screen_line){0});
}

void screen_add_gap(struct screen *screen)
{
    if (screen->lines.count)
        screen_end_line(screen);
}

static size_t length_of(const char *text, const char *joint)
{
    return text && *text ? strlen(text) + strlen(joint) : 0;
}

static void add_subject(struct screen *screen, struct screen_row row)
{
    size_t width = screen->options->width ? screen->options->width : PIPE_WIDTH;
    size_t taken =
        length_of(row.figures, "  ") + length_of(row.place, "") + length_of(row.process, "  in  ");
    size_t room = width > taken ? width - taken : 0;
    SCOPED_BUFFER(detail);
    SCOPED_BUFFER(function);
    for (enum brevity brevity = BREVITY_NONE; brevity < BREVITY_COUNT; brevity++) {
        buffer_truncate(&detail, 0);
        buffer_truncate(&function, 0);
        short_name_add(&detail, row.detail ? row.detail : "", brevity);
        short_name_add(&function, row.function ? row.function : "", brevity);
        if (length_of(buffer_text(&detail), "  from  ") + function.size <= room)
            break;
    }
    size_t most = room > LONGEST_NAME ? room : LONGEST_NAME;
    short_name_add_cut(&screen->text, buffer_span(&detail), most);
    if (detail.size && function.size)
        screen_print(screen, INK_FAINT, "  from  ");
    short_name_add_cut(&screen->text, buffer_span(&function), most);
    screen->text.failed |= detail.failed || function.failed;
}

void screen_add_row(struct screen *screen, struct screen_row row)
{
    screen_print(screen, row.ink, "%s", row.figures);
    bool has_subject = length_of(row.detail, "") || length_of(row.function, "");
    if (has_subject) {
        screen_print(screen, INK_PLAIN, "  ");
        add_subject(screen, row);
        screen_print(screen, INK_PLAIN, "%s", row.place ? row.place : "");
    }
    if (length_of(row.process, ""))
        screen_print(screen, has_subject ? INK_FAINT : INK_PLAIN, "  %s%s",
                     has_subject ? "in  " : "", row.process);
    end_line(screen, (struct screen_line){.weight = row.weight, .is_row = true});
}

size_t screen_row_limit(const struct screen *screen, size_t usual, size_t count)
{
    size_t limit = screen->options->top    ? screen->options->top
                   : screen->options->type ? ROWS_OF_ONE_TYPE
                                           : usual;
    return limit < count ? limit : count;
}

/* Of the rows that end their table and do not start it; or NULL. */
static struct screen_line *lightest_row(struct screen *screen)
{
    struct screen_line *lightest = NULL, *lines = screen->lines.items;
    for (size_t i = 1; i < screen->lines.count; i++) {
        bool is_last =
            i + 1 == screen->lines.count || !lines[i + 1].is_row || lines[i + 1].is_dropped;
        if (lines[i].is_row && !lines[i].is_dropped && lines[i - 1].is_row && is_last &&
            isfinite(lines[i].weight) && (!lightest || lines[i].weight < lightest->weight))
            lightest = &lines[i];
    }
    return lightest;
}

void screen_fit(struct screen *screen)
{
    size_t height = screen->options->top ? 0 : screen->lines.count - screen->free_lines;
    for (struct screen_line *row; height > SCREEN_HEIGHT && (row = lightest_row(screen)); height--)
        row->is_dropped = true;
}

void screen_finish(struct screen *screen, struct buffer *out)
{
    size_t start = 0;
    VECTOR_FOR_EACH (line, &screen->lines) {
        if (!line->is_dropped)
            buffer_add(out, span_after(span_head(buffer_span(&screen->text), line->end), start));
        start = line->end;
    }
    out->failed |= screen->text.failed;
    buffer_free(&screen->text);
    VECTOR_FREE(&screen->lines);
}
