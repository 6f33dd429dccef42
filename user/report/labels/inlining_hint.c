/* Says which hot frames are likely to hold the time of methods that were inlined into them. */
#include "report/tables.h"

#include "runtimes/known_frames.h"

enum {
    HOT_PERCENT = 10,
    MAX_HINTS = 2,
    LEAST_EXCESS =
        50,          /* of a statement's own time over that of the calls that it is seen to make */
    CALLED_TIME = 0, /* a part of a row */
};

enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_HANDLER,
    EVIDENCE_GENERATED,
    EVIDENCE_UNSEEN_CALL,
};

static struct row_key statement_key(const struct view *view, uint32_t location)
{
    /* No process's number: rows are told apart by their lines. */
    return (struct row_key){.function = view->frames[location].name,
                            .tier = EVIDENCE_UNSEEN_CALL,
                            .pid = profile_location(view->profile, location).line};
}

static void add_leaf(const struct view *view, struct profile_sample sample, int64_t value,
                     struct ranking *statements)
{
    uint32_t leaf = sample.locations[0], name = view->frames[leaf].name;
    struct span text = span_from(profile_string(view->profile, name));
    enum evidence evidence = frame_is_handler(text)           ? EVIDENCE_HANDLER
                             : frame_is_compiled_lambda(text) ? EVIDENCE_GENERATED
                                                              : EVIDENCE_NONE;
    if (evidence)
        ranking_add(statements, (struct row_key){.function = name, .tier = evidence}, value);
    else if (view_label(view, sample, KEY_AT_CALL).text)
        ranking_add(statements, statement_key(view, leaf), value);
}

/* A statement's own time counts only if the stacks hardly ever show it calling. */
static void rank(const struct view *view, size_t type, struct ranking *functions)
{
    const struct profile *profile = view->profile;
    struct ranking statements = {0};
    int64_t *called = calloc(intern_count(&profile->locations) + 1, sizeof(*called));
    SAMPLES_FOR_EACH (id, profile, type) {
        struct profile_sample sample = profile_sample(profile, id);
        int64_t value = profile_values(profile, id)[type];
        if (!called || !sample.location_count || value < 0)
            continue;
        add_leaf(view, sample, value, &statements);
        /* An interrupt is no call. */
        for (size_t i = 1; view->keys[KEY_AT_CALL] && i < sample.location_count; i++)
            if (view->frames[sample.locations[i - 1]].kind != KIND_KERNEL &&
                called[sample.locations[i]] <= INT64_MAX - value)
                called[sample.locations[i]] += value;
    }
    for (uint32_t id = 1; called && id <= intern_count(&profile->locations); id++)
        if (called[id] && kind_is_managed(view->frames[id].kind))
            add_magnitude(&ranking_add(&statements, statement_key(view, id), 0)->parts[CALLED_TIME],
                          called[id]);
    VECTOR_FOR_EACH (row, &statements.rows)
        if (row->value && row->value / LEAST_EXCESS >= row->parts[CALLED_TIME])
            ranking_add(functions,
                        (struct row_key){.function = row->key.function, .detail = row->key.tier},
                        row->value);
    ranking_sort(functions);
    functions->failed |= !called || statements.failed;
    ranking_free(&statements);
    free(called);
}

void tables_add_inlining_hints(struct tables *tables, size_t type)
{
    static const char *const reasons[] = {
        [EVIDENCE_HANDLER] = "stands for an action that was inlined into a lambda_method",
        [EVIDENCE_GENERATED] = "is likely to hold the methods that it calls, inlined",
        [EVIDENCE_UNSEEN_CALL] = "is likely to hold inlined methods: its hot lines make calls that "
                                 "no stack shows",
    };
    struct ranking functions = {0};
    size_t shown = 0;
    rank(&tables->view, type, &functions);
    VECTOR_FOR_EACH (row, &functions.rows) {
        if (shown == MAX_HINTS ||
            percent_of((double)row->value, (double)tables->view.totals[type]) < HOT_PERCENT)
            break;
        if (!shown++)
            screen_add_gap(&tables->screen);
        screen_print(&tables->screen, INK_PLAIN, "%s %s.",
                     profile_string(tables->view.profile, row->key.function),
                     reasons[row->key.detail]);
        screen_end_line(&tables->screen);
    }
    if (shown) {
        screen_print(&tables->screen, INK_PLAIN,
                     "To see inlined methods, mark them NoInlining; or, from .NET 10, try "
                     "DOTNET_JitNoInline=1.");
        screen_end_line(&tables->screen);
    }
    tables_end(tables, &functions);
}
