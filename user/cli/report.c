#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/options/help.h"
#include "cli/options/report_arguments.h"
#include "profile/merge.h"

static const struct option_group groups[] = {
    {"Selection", selection_option_specs, 0},
    {"Output", layout_option_specs, 0},
    {0},
};

/* A pprof file would otherwise keep the stacks and names that the filter rejected. */
static bool drop_rejected(struct profile *profile)
{
    struct profile kept = {0};
    bool is_copied = profile_merge(&kept, profile);
    profile_free(profile);
    *profile = kept;
    return is_copied || fail("out of memory");
}

static bool report(struct report_arguments *arguments, char *const *paths, size_t count)
{
    SCOPED_BUFFER(title);
    SCOPED_BUFFER(bytes);
    buffer_add_text(&title, span_basename(span_from(paths[0])).data);
    if (count > 1)
        buffer_printf(&title, " and %zu more", count - 1);
    arguments->report.title = buffer_text(&title);
    struct output output;
    struct profile profile = {0};
    bool is_done = report_open_output(arguments, &output) && report_load(paths, count, &profile) &&
                   report_select(arguments, paths[0], &profile) &&
                   report_check_selection(arguments) &&
                   (output.format != FORMAT_PPROF || drop_rejected(&profile));
    if (is_done) {
        export_profile(output.format, &profile, &arguments->report, &bytes);
        is_done = report_deliver(&output, &bytes);
    }
    profile_free(&profile);
    output_close(&output);
    return is_done;
}

static int report_main(int count, char **words)
{
    static char *const usual_paths[] = {DEFAULT_PROFILE};
    struct report_arguments options = {.output.path = "-"};
    struct arguments arguments;
    int status;
    if (!arguments_read(&report_command, count, words, &options, &arguments))
        status = STATUS_USAGE;
    else if (arguments.wants_help)
        status = help_print(&report_command);
    else if (arguments.operands ? report(&options, arguments.operands, arguments.operand_count)
                                : report(&options, usual_paths, 1))
        status = STATUS_DONE;
    else
        status = STATUS_FAILED;
    filter_free(&options.filter);
    return status;
}

const struct command_spec report_command = {
    .name = "report",
    .usage = "[OPTIONS] [FILE...]",
    .summary = "Show the findings or a flame graph from one or more pprof files",
    .examples = "dotprof report\n"
                "dotprof report -o flame.html monday.pb.gz tuesday.pb.gz\n"
                "dotprof report --type alloc_space --focus Shop.Cart --top 30\n"
                "ssh web1 cat dotprof.pb.gz | dotprof report --format folded -\n",
    .groups = groups,
    .operands = OPERANDS_FILES,
    .run = report_main,
};
