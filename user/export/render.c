#include "export/render.h"

#include "export/formats.h"
#include "profile/pprof_writer.h"
#include "report/difference.h"
#include "report/summary.h"

enum {
    ROWS_ON_THE_PAGE = 15,
};

static void add_text(const struct measures *measures, const struct report_options *options,
                     struct buffer *out)
{
    if (measures->side_count > 1)
        difference_write(measures, options, out);
    else
        summary_write(measures->inputs[0].profile, options, out);
}

static void add_page(const struct stack_table *stacks, const struct report_options *options,
                     const char *title, struct buffer *out)
{
    /* --type chooses what the page opens on, and hides nothing. */
    struct report_options plain = {.top = options->top ? options->top : ROWS_ON_THE_PAGE,
                                   .is_absolute = options->is_absolute};
    SCOPED_BUFFER(summary);
    add_text(&stacks->measures, &plain, &summary);
    out->failed |= summary.failed;
    html_write(stacks, title, buffer_span(&summary), out);
}

static unsigned stack_table_options(const struct report_options *options, size_t side_count)
{
    /* Pids differ between runs, and folded files are compared as text. */
    unsigned pids = side_count == 1 ? STACK_TABLE_WITH_PIDS : 0;
    if (options->format == FORMAT_HTML)
        return pids | STACK_TABLE_FOLDING_UNNAMED;
    if (options->format == FORMAT_SPEEDSCOPE)
        return pids | (options->type ? STACK_TABLE_OF_SHOWN_MEASURE : 0);
    return STACK_TABLE_OF_SHOWN_MEASURE;
}

static void render(const struct report_input *inputs, size_t side_count,
                   const struct report_options *options, struct buffer *out)
{
    struct measures measures;
    measures_find(&measures, inputs, side_count, options);
    if (options->format == FORMAT_TEXT) {
        add_text(&measures, options, out);
        return;
    }
    const char *title = options->title ? options->title : "dotprof";
    struct stack_table stacks;
    if (!stack_table_build(&stacks, &measures, stack_table_options(options, side_count)))
        out->failed = true;
    else if (options->format == FORMAT_HTML)
        add_page(&stacks, options, title, out);
    else if (options->format == FORMAT_SPEEDSCOPE)
        speedscope_write(&stacks, title, out);
    else
        folded_write(&stacks, out);
    stack_table_free(&stacks);
}

void report_render(const struct profile *profile, const struct report_options *options,
                   struct buffer *out)
{
    if (options->format == FORMAT_PPROF)
        pprof_write(profile, out);
    else
        render(&(struct report_input){profile, ""}, 1, options, out);
}

void report_render_difference(const struct report_input inputs[2],
                              const struct report_options *options, struct buffer *out)
{
    render(inputs, SIDE_COUNT, options, out);
}
