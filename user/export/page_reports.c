#include "export/page_reports.h"

#include "base/json_fields.h"
#include "report/diff/difference.h"
#include "report/filter.h"
#include "report/summary.h"

enum {
    ROWS_ON_THE_PAGE = 15,
    MAX_PROCESSES = 24, /* each takes a pass over the profile */
};

static void add_report(const struct profile *profile, const struct report_options *options,
                       const char *process, struct buffer *out)
{
    SCOPED_BUFFER(text);
    json_separate(out);
    buffer_add_byte(out, '{');
    json_add_text_field(out, "process", process);
    summary_write_both(profile, options, &text, out);
    json_add_text_field(out, "summary", buffer_text(&text));
    buffer_add_byte(out, '}');
    out->failed |= text.failed;
}

static void add_process(const struct profile *profile, const struct report_options *options,
                        struct row_key process, struct buffer *out)
{
    SCOPED_BUFFER(name);
    struct filter filter = {0};
    struct profile part = *profile; /* borrows all that a filter leaves as it is */
    part.values = (__typeof__(part.values)){0};
    part.vitals = (__typeof__(part.vitals)){0};
    bool has_memory = VECTOR_PUSH(&filter.pids, process.pid);
    VECTOR_FOR_EACH (value, &profile->values)
        has_memory = has_memory && VECTOR_PUSH(&part.values, *value);
    VECTOR_FOR_EACH (vitals, &profile->vitals)
        has_memory = has_memory && VECTOR_PUSH(&part.vitals, *vitals);
    add_process_name(&name, profile_string(profile, process.process), process.pid);
    if (has_memory && filter_apply(&filter, &part, &(size_t){0}) && !name.failed)
        add_report(&part, options, buffer_text(&name), out);
    else
        out->failed = true;
    VECTOR_FREE(&part.values);
    VECTOR_FREE(&part.vitals);
    filter_free(&filter);
}

/* Those with the most distinct samples. */
static void add_processes(const struct profile *profile, const struct report_options *options,
                          struct buffer *out)
{
    struct view view;
    struct ranking processes = {0};
    out->failed |= !view_open(&view, profile);
    for (uint32_t id = 1; view.has_several_processes && id <= intern_count(&profile->samples); id++)
        if (profile_sample_counts(profile, id))
            ranking_add(&processes, process_key(&view, profile_sample(profile, id)), 1);
    ranking_sort(&processes);
    for (size_t i = 0; i < processes.rows.count && i < MAX_PROCESSES; i++)
        if (processes.rows.items[i].key.pid)
            add_process(profile, options, processes.rows.items[i].key, out);
    out->failed |= processes.failed;
    ranking_free(&processes);
    view_close(&view);
}

void page_reports_add(const struct export_request *request, const struct measures *measures,
                      struct buffer *out)
{
    /* --type chooses what the page opens on, and hides nothing. */
    const struct report_options *given = request->options;
    struct report_options plain = {.top = given->top ? given->top : ROWS_ON_THE_PAGE,
                                   .filter = given->filter,
                                   .is_absolute = given->is_absolute};
    buffer_add_text(out, ",\"reports\":[");
    if (request->side_count == 1) {
        add_report(request->inputs[0].profile, &plain, NULL, out);
        add_processes(request->inputs[0].profile, &plain, out);
    } else {
        SCOPED_BUFFER(text);
        difference_write(measures, &plain, &text);
        buffer_add_text(out, "{\"findings\":[]");
        json_add_text_field(out, "summary", buffer_text(&text));
        buffer_add_byte(out, '}');
        out->failed |= text.failed;
    }
    buffer_add_byte(out, ']');
}
