#include "report/labels/label_filter.h"

#include <stdio.h>

enum {
    MAX_SEEN = 1000,
};

void label_filter_free(struct label_filter *filter)
{
    VECTOR_FOR_EACH (condition, &filter->conditions)
        intern_free(&condition->seen);
    VECTOR_FREE(&filter->conditions);
    intern_free(&filter->seen_keys);
}

static struct span trimmed(struct span text, const char *characters)
{
    while (text.size && strchr(characters, text.data[0]))
        text = span_after(text, 1);
    while (text.size && strchr(characters, text.data[text.size - 1]))
        text.size--;
    return text;
}

bool label_filter_add(struct label_filter *filter, struct span key, struct span value)
{
    struct label_condition condition = {.key = trimmed(key, " \"'"),
                                        .value = trimmed(value, " \"'")};
    return VECTOR_PUSH(&filter->conditions, condition);
}

bool label_is_http_method(struct span text)
{
    static const char *const methods[] = {"GET",   "POST", "PUT",    "DELETE",
                                          "PATCH", "HEAD", "OPTIONS"};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (span_equals_in_any_case(text, span_from(methods[i])))
            return true;
    return false;
}

struct endpoint {
    struct span method, route;
};

static struct endpoint read_endpoint(struct span text)
{
    size_t blank = span_find(text, " ");
    bool has_method = blank < text.size && blank < span_find(text, "/");
    return (struct endpoint){span_head(text, has_method ? blank : 0),
                             trimmed(span_after(text, has_method ? blank : 0), " /")};
}

/* An endpoint's method may be left out, and so may the slashes around its route. */
static bool matches(const struct label_condition *condition, struct span value)
{
    if (!value.size || !condition->value.size ||
        !span_equals_in_any_case(condition->key, span_from("endpoint")))
        return span_equals_in_any_case(condition->value, value);
    struct endpoint wanted = read_endpoint(condition->value), found = read_endpoint(value);
    return (!wanted.method.size || span_equals_in_any_case(wanted.method, found.method)) &&
           span_equals_in_any_case(wanted.route, found.route);
}

/* A message can do without those that there is no room for. */
static void remember(struct intern *seen, struct span text)
{
    if (text.size && intern_count(seen) < MAX_SEEN)
        intern_add(seen, text);
}

static bool meets(struct label_condition *condition, const struct profile *profile,
                  struct profile_sample sample)
{
    char number[24];
    struct span value = span_from("");
    for (size_t i = 0; i < sample.label_count && !value.size; i++) {
        struct profile_label label = sample.labels[i];
        if (!span_equals_in_any_case(condition->key, span_from(profile_string(profile, label.key))))
            continue;
        snprintf(number, sizeof(number), "%lld", (long long)label.number);
        value = span_from(label.text ? profile_string(profile, label.text) : number);
    }
    bool is_met = matches(condition, value);
    condition->was_met |= is_met;
    if (!condition->was_met)
        remember(&condition->seen, value);
    return is_met;
}

bool label_filter_keeps(struct label_filter *filter, const struct profile *profile,
                        struct profile_sample sample)
{
    bool keeps = true;
    VECTOR_FOR_EACH (condition, &filter->conditions) {
        bool is_met = false;
        VECTOR_FOR_EACH (alternative, &filter->conditions)
            is_met |= span_equals_in_any_case(alternative->key, condition->key) &&
                      meets(alternative, profile, sample);
        keeps &= is_met;
        for (size_t i = 0; !condition->was_met && i < sample.label_count; i++)
            remember(&filter->seen_keys, span_from(profile_string(profile, sample.labels[i].key)));
    }
    return keeps;
}
