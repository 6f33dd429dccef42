#include "export/formats.h"

#include "profile/pprof_writer.h"
#include "report/diff/difference.h"
#include "report/listing/listing.h"
#include "report/memory/heap.h"
#include "report/summary.h"
#include "report/threads/threads.h"

const struct format formats[FORMAT_COUNT] = {
#define X(id, its_name, ...) {.name = #its_name, .write = its_name##_export, __VA_ARGS__},
    FORMAT_TABLE(X)
#undef X
};

void export_profile(enum report_format format, const struct profile *profile,
                    const struct report_options *options, struct buffer *out)
{
    formats[format].write(&(struct export_request){&(struct report_input){profile, ""}, 1, options},
                          out);
}

void pprof_export(const struct export_request *request, struct buffer *out)
{
    pprof_write(request->inputs[0].profile, out);
}

static void write_one(const struct profile *profile, const struct report_options *options,
                      struct buffer *out)
{
    bool has_threads = profile_has_threads(profile);
    if (options->list)
        listing_write(profile, options, out);
    else if (options->type || (!has_threads && !profile_has_heap(profile)))
        summary_write(profile, options, out);
    else if (options->is_json)
        (has_threads ? threads_write_json : heap_write_json)(profile, out);
    else
        (has_threads ? threads_write_text : heap_write_text)(profile, options, out);
}

void text_export(const struct export_request *request, struct buffer *out)
{
    if (request->side_count == 1) {
        write_one(request->inputs[0].profile, request->options, out);
        return;
    }
    struct measures measures;
    measures_find(&measures, request->inputs, request->side_count, request->options);
    difference_write(&measures, request->options, out);
}

void export_stacks(const struct export_request *request, unsigned options,
                   void (*write)(const struct export_request *request,
                                 const struct stack_table *stacks, struct buffer *out),
                   struct buffer *out)
{
    struct measures measures;
    struct stack_table stacks;
    measures_find(&measures, request->inputs, request->side_count, request->options);
    /* Pids differ between runs. */
    if (stack_table_build(&stacks, &measures,
                          request->side_count == 1 ? options : options & ~STACK_TABLE_WITH_PIDS))
        write(request, &stacks, out);
    else
        out->failed = true;
    stack_table_free(&stacks);
}

const char *export_title(const struct export_request *request)
{
    return request->options->title ? request->options->title : "dotprof";
}
