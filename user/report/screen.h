/* Lays out tables of text, and leaves out their least rows until they fit a screen. */
#pragma once

#include "report/options.h"

enum ink {
    INK_PLAIN,
    INK_BOLD,
    INK_FAINT,
    INK_RED,
    INK_GREEN,
    INK_YELLOW,
};

struct screen_line {
    size_t end;
    double weight;
    bool is_row, is_dropped;
};

struct screen {
    const struct report_options *options;
    struct buffer text; /* its `failed` stands for the whole report */
    VECTOR(struct screen_line) lines;
    size_t free_lines; /* that do not count toward its height */
};

static inline struct screen screen_for(const struct report_options *options)
{
    return (struct screen){.options = options};
}

/* Reads "FIGURES  DETAIL  from  FUNCTION PLACE  in  PROCESS". Any text may be NULL or empty. */
struct screen_row {
    const char *figures, *detail, *function, *place, *process;
    enum ink ink;  /* of the figures */
    double weight; /* the lightest rows are the first to go; an infinite one stays */
};

/* Adds to the current line. */
__attribute__((format(printf, 3, 4))) void screen_print(struct screen *screen, enum ink ink,
                                                        const char *format, ...);
void screen_end_line(struct screen *screen);
/* A blank line, unless nothing comes before. */
void screen_add_gap(struct screen *screen);
void screen_add_row(struct screen *screen, struct screen_row row);
/* How many rows a table should offer, of the number that it has. */
size_t screen_row_limit(const struct screen *screen, size_t usual, size_t count);
/* Fits the lines so far; later ones all stay. A table keeps its first row. */
void screen_fit(struct screen *screen);
/* Also frees the screen. */
void screen_finish(struct screen *screen, struct buffer *out);
