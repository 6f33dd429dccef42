#include "base/values.h"
#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/options/help.h"
#include "cli/options/report_arguments.h"
#include "cli/profile_files.h"
#include "report/measures.h"

#include <math.h>

struct diff_options {
    struct report_arguments shared;
    double allowed_growth; /* in percent */
};

static bool read_allowed_growth(const char *text, void *target)
{
    return value_read_percent(span_from(text), &((struct diff_options *)target)->allowed_growth) ||
           fail("bad --fail-above '%s': use a percentage of 0 or more, such as 10 or 2.5", text);
}

static bool read_absolute(__attribute__((unused)) const char *none, void *target)
{
    ((struct diff_options *)target)->shared.report.is_absolute = true;
    return true;
}

static const struct option_spec comparison_option_specs[] = {
    {"fail-above", 0, "PERCENT", "exit with status 1 if the type's total grew by more than this",
     read_allowed_growth, NULL},
    {"absolute", 0, NULL,
     "compare totals, not rates per second; use it for two runs of the same work", read_absolute,
     NULL},
    {0},
};

static const struct option_group groups[] = {
    {"Comparison", comparison_option_specs, 0},
    {"Selection", selection_option_specs, offsetof(struct diff_options, shared)},
    {"Output", layout_option_specs, offsetof(struct diff_options, shared)},
    {0},
};

static bool check_growth(const struct measures *measures, double allowed)
{
    const struct measure *measure = &measures->items[measures->shown];
    int64_t totals[SIDE_COUNT] = {0};
    measures_total(measures, measure, totals);
    double growth = measure_growth(measure, totals);
    if (growth <= allowed)
        return true;
    if (isinf(growth))
        return fail("%s grew from nothing, which is above --fail-above %g", measure->name, allowed);
    return fail("%s%s grew by %.4g%%, which is above --fail-above %g", measure->name,
                measure->is_rate ? " per second" : "", growth, allowed);
}

static bool compare(struct diff_options *options, const struct report_input *inputs,
                    struct output *output)
{
    struct report_options *report = &options->shared.report;
    struct measures measures;
    measures_find(&measures, inputs, SIDE_COUNT, report);
    if (!measures.count)
        return fail("'%s' and '%s' have no sample type in common", inputs[0].name, inputs[1].name);
    if (report->type && strcmp(measures.items[measures.shown].name, report->type) != 0)
        return fail("the two files measure %s in different units", report->type);
    SCOPED_BUFFER(title);
    SCOPED_BUFFER(bytes);
    buffer_printf(&title, "%s to %s", span_basename(span_from(inputs[0].name)).data,
                  span_basename(span_from(inputs[1].name)).data);
    report->title = buffer_text(&title);
    formats[output->format].write(&(struct export_request){inputs, SIDE_COUNT, report}, &bytes);
    return report_deliver(output, &bytes) && check_growth(&measures, options->allowed_growth);
}

static int diff(struct diff_options *options, char *const *paths)
{
    struct profile profiles[SIDE_COUNT] = {0};
    struct report_input inputs[SIDE_COUNT] = {{&profiles[0], paths[0]}, {&profiles[1], paths[1]}};
    struct output output;
    bool is_done = report_open_output(&options->shared, &output);
    for (size_t i = 0; is_done && i < SIDE_COUNT; i++)
        is_done = profile_files_load(&paths[i], 1, &options->shared.range, &profiles[i]) &&
                  report_select(&options->shared, paths[i], &profiles[i]);
    is_done =
        is_done && report_check_selection(&options->shared) && compare(options, inputs, &output);
    for (size_t i = 0; i < SIDE_COUNT; i++)
        profile_free(&profiles[i]);
    output_close(&output);
    return is_done ? STATUS_DONE : STATUS_FAILED;
}

static bool check_usage(const struct diff_options *options, const struct arguments *arguments)
{
    if (arguments->operand_count != SIDE_COUNT)
        return fail("diff takes two files: dotprof diff OLD NEW");
    return !formats[output_format(&options->shared.output, FORMAT_TEXT)].takes_one_side ||
           fail("diff writes text, html, folded or speedscope, not pprof");
}

static int diff_main(int count, char **words)
{
    struct diff_options options = {.shared.output.path = "-", .allowed_growth = INFINITY};
    struct arguments arguments;
    int status = STATUS_USAGE;
    bool is_read = arguments_read(&diff_command, count, words, &options, &arguments);
    if (is_read && arguments.wants_help)
        status = help_print(&diff_command);
    else if (is_read && report_check_usage(&options.shared) && check_usage(&options, &arguments))
        status = diff(&options, arguments.operands);
    report_arguments_free(&options.shared);
    return status;
}

const struct command_spec diff_command = {
    .name = "diff",
    .usage = "[OPTIONS] OLD NEW",
    .summary = "Show what grew and what shrank between two profiles",
    .examples = "dotprof diff before.pb.gz after.pb.gz\n"
                "dotprof diff -o change.html before.pb.gz after.pb.gz\n"
                "dotprof diff --type alloc_space --absolute --fail-above 10 main.pb.gz pr.pb.gz\n",
    .groups = groups,
    .operands = OPERANDS_FILES,
    .run = diff_main,
};
