#include "report/filter.h"

enum match {
    MATCH_FOCUS = 1,
    MATCH_IGNORE = 2,
    MATCH_KNOWN = 4,
};

/* The arrays hold an enum match for each id, once it is known. */
struct matcher {
    const struct filter *filter;
    const struct profile *profile;
    uint8_t *strings, *locations;
};

static void pattern_free(struct pattern *pattern)
{
    if (pattern->regex)
        regfree(pattern->regex);
    free(pattern->regex);
}

void filter_free(struct filter *filter)
{
    VECTOR_FOR_EACH (pattern, &filter->focus)
        pattern_free(pattern);
    VECTOR_FOR_EACH (pattern, &filter->ignore)
        pattern_free(pattern);
    VECTOR_FREE(&filter->focus);
    VECTOR_FREE(&filter->ignore);
    VECTOR_FREE(&filter->pids);
    label_filter_free(&filter->labels);
}

bool filter_add_pattern(struct filter *filter, const char *text, bool is_focus)
{
    /* [libc.so] is a frame's name; as a set of letters it would match nearly anything. */
    bool is_name = text[0] == '[' && span_ends_with(span_from(text), "]");
    struct pattern pattern = {text, malloc(sizeof(regex_t))};
    int error = !pattern.regex ? REG_ESPACE
                : is_name      ? REG_BADPAT
                               : regcomp(pattern.regex, text, REG_EXTENDED | REG_NOSUB);
    if (error) {
        free(pattern.regex);
        pattern.regex = NULL;
    }
    if (error != REG_ESPACE && VECTOR_PUSH(is_focus ? &filter->focus : &filter->ignore, pattern))
        return true;
    pattern_free(&pattern);
    return false;
}

bool filter_is_empty(const struct filter *filter)
{
    return !filter->pids.count && !filter->focus.count && !filter->ignore.count &&
           !filter->labels.conditions.count;
}

static bool any_matches(const struct pattern *patterns, size_t count, const char *name)
{
    for (size_t i = 0; i < count && *name; i++)
        if (strstr(name, patterns[i].text) ||
            (patterns[i].regex && regexec(patterns[i].regex, name, 0, NULL, 0) == 0))
            return true;
    return false;
}

bool filter_focuses_on(const struct filter *filter, const char *name)
{
    return any_matches(filter->focus.items, filter->focus.count, name);
}

static unsigned match_name(const struct filter *filter, const char *name)
{
    return MATCH_KNOWN | (filter_focuses_on(filter, name) ? MATCH_FOCUS : 0) |
           (any_matches(filter->ignore.items, filter->ignore.count, name) ? MATCH_IGNORE : 0);
}

static unsigned match_string(struct matcher *matcher, uint32_t id)
{
    if (!matcher->strings[id])
        matcher->strings[id] = match_name(matcher->filter, profile_string(matcher->profile, id));
    return matcher->strings[id];
}

/* Not by directories: an application's would match all of its frames. */
static unsigned match_location(struct matcher *matcher, uint32_t id)
{
    const struct profile *profile = matcher->profile;
    if (id && !matcher->locations[id]) {
        struct profile_location location = profile_location(profile, id);
        const char *file = profile_string(profile, profile_mapping(profile, location.mapping).file);
        matcher->locations[id] =
            match_string(matcher, profile_function(profile, location.function).name) |
            match_name(matcher->filter, span_basename(span_from(file)).data) |
            match_location(matcher, location.inlined_into);
    }
    return matcher->locations[id];
}

static bool keeps_process(const struct matcher *matcher, struct profile_sample sample)
{
    bool has_pid = !matcher->filter->pids.count;
    VECTOR_FOR_EACH (pid, &matcher->filter->pids)
        has_pid |= profile_find_label(matcher->profile, sample, "pid").number == *pid;
    return has_pid;
}

static bool keeps(struct matcher *matcher, struct profile_sample sample)
{
    const struct filter *filter = matcher->filter;
    bool has_pid = keeps_process(matcher, sample);
    unsigned match =
        match_string(matcher, profile_find_label(matcher->profile, sample, "type").text);
    for (size_t i = 0; has_pid && i < sample.location_count; i++)
        match |= match_location(matcher, sample.locations[i]);
    return has_pid && !(match & MATCH_IGNORE) && (!filter->focus.count || match & MATCH_FOCUS);
}

bool filter_apply(struct filter *filter, struct profile *profile, size_t *kept)
{
    struct matcher matcher = {filter, profile, calloc(intern_count(&profile->strings) + 1, 1),
                              calloc(intern_count(&profile->locations) + 1, 1)};
    bool has_memory = matcher.strings && matcher.locations;
    for (uint32_t id = 1; has_memory && id <= intern_count(&profile->samples); id++) {
        struct profile_sample sample = profile_sample(profile, id);
        if (label_filter_keeps(&filter->labels, profile, sample) && keeps(&matcher, sample))
            *kept += profile_sample_counts(profile, id);
        else
            memset(profile_values(profile, id), 0, profile->type_count * sizeof(int64_t));
    }
    VECTOR_FOR_EACH (vitals, &profile->vitals)
        if (!label_filter_keeps(&filter->labels, profile, vitals_subject(vitals)) ||
            !keeps_process(&matcher, vitals_subject(vitals)))
            vitals->figures = (struct vitals){0};
    free(matcher.strings);
    free(matcher.locations);
    return has_memory;
}
