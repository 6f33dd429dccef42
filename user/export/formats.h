/* The formats that a profile, or the difference of two, is written in. */
#pragma once

#include "report/stack_table.h"

/* X(ID, name, the rest of a struct format). NAME_export writes it. */
#define FORMAT_TABLE(X)                                                                            \
    X(PPROF, pprof, .endings = {".pb.gz", ".pprof"}, .unreadable = "a binary profile",             \
      .has_signs = true, .takes_one_side = true)                                                   \
    X(TEXT, text, .endings = {".txt"}, .has_signs = true)                                          \
    X(HTML, html, .endings = {".html", ".htm"}, .unreadable = "a web page")                        \
    X(FOLDED, folded, .endings = {".folded", ".collapsed"})                                        \
    X(SPEEDSCOPE, speedscope, .endings = {".speedscope.json", ".json"})

#define FORMAT_WORD(id, name, ...) " " #name
/* Each name has a blank before it. */
#define FORMAT_NAMES FORMAT_TABLE(FORMAT_WORD)

enum report_format {
#define X(id, ...) FORMAT_##id,
    FORMAT_TABLE(X)
#undef X
    FORMAT_COUNT,
};

/* One profile, or the old and the new. */
struct export_request {
    const struct report_input *inputs;
    size_t side_count;
    const struct report_options *options;
};

/* Sets out->failed when out of memory. */
typedef void format_writer(const struct export_request *request, struct buffer *out);

struct format {
    const char *name;
    format_writer *write;
    const char *endings[3]; /* of file names: the usual one first, and then up to a NULL */
    const char *unreadable; /* what it is, if it is not for a terminal; or NULL */
    bool has_signs;         /* the others leave out negative sums */
    bool takes_one_side;
};

extern const struct format formats[FORMAT_COUNT];

void export_profile(enum report_format format, const struct profile *profile,
                    const struct report_options *options, struct buffer *out);

/* For the writers. */

#define X(id, name, ...) format_writer name##_export;
FORMAT_TABLE(X)
#undef X

/* Builds the request's stacks and has `write` write them. `options` are of enum stack_table_option.
 */
void export_stacks(const struct export_request *request, unsigned options,
                   void (*write)(const struct export_request *request,
                                 const struct stack_table *stacks, struct buffer *out),
                   struct buffer *out);
const char *export_title(const struct export_request *request);
