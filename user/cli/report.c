#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/options/help.h"
#include "cli/options/report_arguments.h"
#include "cli/profile_files.h"
#include "profile/merge.h"
#include "report/listing/listing.h"

#include <sys/stat.h>

static bool read_list(const char *pattern, void *target)
{
    ((struct report_arguments *)target)->report.list = pattern;
    return *pattern || fail("--list needs the name of a method, such as Cart.Total");
}

static bool read_source_path(const char *path, void *target)
{
    struct stat status;
    ((struct report_arguments *)target)->report.source_path = path;
    return (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) ||
           fail("bad --source-path '%s': it is not a directory", path);
}

static const struct option_spec listing_option_specs[] = {
    {"list", 0, "METHOD", "show the methods that match, as for --focus, by source line", read_list,
     NULL},
    {"source-path", 0, "DIR",
     "look for their source files under this directory too, and not only the current one",
     read_source_path, NULL},
    {0},
};

static const struct option_group groups[] = {
    {"Selection", selection_option_specs, 0},
    {"Output", layout_option_specs, 0},
    {"Lines", listing_option_specs, 0},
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

static bool check_list(const char *pattern, const struct profile *profile)
{
    return !pattern || listing_has_method(profile, pattern) ||
           fail("no method with a sample matches --list '%s'; it may have been inlined into its "
                "caller, and dotprof report --top 100 lists the others",
                pattern);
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
    bool is_done = report_open_output(arguments, &output) &&
                   profile_files_load(paths, count, &arguments->range, &profile) &&
                   report_select(arguments, paths[0], &profile) &&
                   report_check_selection(arguments) &&
                   check_list(arguments->report.list, &profile) &&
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
    if (!arguments_read(&report_command, count, words, &options, &arguments) ||
        !report_check_usage(&options))
        status = STATUS_USAGE;
    else if (arguments.wants_help)
        status = help_print(&report_command);
    else if (arguments.operands ? report(&options, arguments.operands, arguments.operand_count)
                                : report(&options, usual_paths, 1))
        status = STATUS_DONE;
    else
        status = STATUS_FAILED;
    report_arguments_free(&options);
    return status;
}

const struct command_spec report_command = {
    .name = "report",
    .usage = "[OPTIONS] [FILE...]",
    .summary = "Show the findings or a flame graph from one or more pprof files",
    .examples = "dotprof report\n"
                "dotprof report -o flame.html monday.pb.gz tuesday.pb.gz\n"
                "dotprof report --type alloc_space --focus Shop.Cart --top 30\n"
                "dotprof report --list Cart.Total\n"
                "dotprof report --from 3s --to 4.5s\n"
                "ssh web1 cat dotprof.pb.gz | dotprof report --format folded -\n",
    .groups = groups,
    .operands = OPERANDS_FILES,
    .run = report_main,
};
