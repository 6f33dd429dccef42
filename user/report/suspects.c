#include "report/suspects.h"

enum aspect {
    ASPECT_LINE,
    ASPECT_ENDPOINT,
    ASPECT_TYPE,
    ASPECT_WAIT,
    ASPECT_CALLEE,
    ASPECT_LEAF,
};

enum {
    FEW_LEAVES = 5,
};

/* The frame that a location calls, past stubs and the machinery of awaits. */
static uint32_t callee_of(const struct view *view, struct profile_sample sample, uint32_t caller)
{
    uint32_t callee = 0;
    FRAMES_FOR_EACH (location, view, sample) {
        struct frame_facts frame = view->frames[location];
        if (location == caller)
            return callee;
        if (!frame.is_stub && frame.kind != KIND_KERNEL &&
            !span_starts_with(intern_get(&view->profile->strings, frame.name),
                              "System.Runtime.CompilerServices."))
            callee = frame.name;
    }
    return 0;
}

/* An aspect's `pid` is the number of its suspect. */
static void add_sample(const struct view *view, const struct suspect_query *query, uint32_t id,
                       struct ranking *methods, struct ranking *aspects)
{
    int64_t weight = query->weigh(view, id, query->context);
    if (!weight)
        return;
    struct profile_sample sample = profile_sample(view->profile, id);
    uint32_t location =
        query->charge ? query->charge(view, sample) : responsible_frame(view->frames, sample);
    struct row_key key = process_key(view, sample), line = {0};
    row_key_set_line(&line, view->profile, location);
    key.function = line.function;
    if (query->is_by_line)
        row_key_set_line(&key, view->profile, location);
    struct ranked_row *row = ranking_add(methods, key, weight);
    row->is_estimated |= view_label(view, sample, KEY_ESTIMATED).text != 0;
    struct row_key parts[] = {
        [ASPECT_LINE] = line,
        [ASPECT_ENDPOINT] = {.detail = view_label(view, sample, KEY_ENDPOINT).text},
        [ASPECT_TYPE] = {.detail = view_label(view, sample, KEY_TYPE).text},
        [ASPECT_WAIT] = {.detail = view_label(view, sample, KEY_WAIT).text},
        [ASPECT_CALLEE] = {.detail = callee_of(view, sample, location)},
        [ASPECT_LEAF] = {.detail =
                             view->frames[sample.location_count ? sample.locations[0] : 0].name},
    };
    for (uint32_t aspect = 0; aspect < COUNT_OF(parts); aspect++) {
        parts[aspect].kind = aspect;
        parts[aspect].pid = row->arrival;
        ranking_add(aspects, parts[aspect], weight);
    }
}

/* The aspects come heaviest first. `leaves` counts those that the suspect has had. */
static void take_aspect(struct suspect *suspect, const struct ranked_row *aspect, int64_t *leaves)
{
    bool is_most = aspect->value > suspect->value / 2;
    if (aspect->key.kind == ASPECT_LINE && !suspect->key.line) {
        suspect->key.source = aspect->key.source;
        suspect->key.line = aspect->key.line;
    } else if (aspect->key.kind == ASPECT_LEAF && (*leaves)++ < FEW_LEAVES) {
        suspect->in_few_leaves += aspect->value;
    } else if (aspect->key.kind == ASPECT_ENDPOINT && is_most) {
        suspect->key.endpoint = aspect->key.detail;
    } else if (aspect->key.kind == ASPECT_TYPE && is_most) {
        suspect->key.detail = aspect->key.detail;
    } else if (aspect->key.kind == ASPECT_WAIT && is_most) {
        suspect->wait = aspect->key.detail;
    } else if (aspect->key.kind == ASPECT_CALLEE && is_most) {
        suspect->callee = aspect->key.detail;
    }
}

void suspects_find(struct suspects *suspects, const struct view *view, struct suspect_query query)
{
    struct ranking methods = {0}, aspects = {0};
    for (uint32_t id = 1; id <= intern_count(&view->profile->samples); id++)
        add_sample(view, &query, id, &methods, &aspects);
    struct suspect *found = calloc(methods.rows.count + 1, sizeof(*found));
    suspects->failed |= !found || methods.failed || aspects.failed;
    if (found && methods.rows.items && !suspects->failed) {
        VECTOR_FOR_EACH (row, &methods.rows)
            found[row->arrival] = (struct suspect){
                .key = row->key, .value = row->value, .is_estimated = row->is_estimated};
        ranking_sort(&aspects);
        VECTOR_FOR_EACH (aspect, &aspects.rows)
            if (aspect->value > 0)
                take_aspect(&found[aspect->key.pid], aspect,
                            &methods.rows.items[aspect->key.pid - 1].parts[1]);
        ranking_sort(&methods);
        VECTOR_FOR_EACH (row, &methods.rows)
            suspects->failed |= row->value > 0 && !VECTOR_PUSH(&suspects->all, found[row->arrival]);
    }
    free(found);
    ranking_free(&methods);
    ranking_free(&aspects);
}

struct suspect suspects_first_in(const struct suspects *suspects, struct row_key process)
{
    VECTOR_FOR_EACH (suspect, &suspects->all)
        if (is_same_process(suspect->key, process))
            return *suspect;
    return (struct suspect){.key = process_of(process)};
}

bool suspect_is_concentrated(const struct suspect *suspect)
{
    return suspect->in_few_leaves >= suspect->value / 2;
}
