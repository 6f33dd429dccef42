#include "cli/options/label_selection.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/message.h"
#include "base/values.h"
#include "cli/options/suggestion.h"

enum {
    MOST_LISTED = 12,
};

bool label_selection_read(struct label_filter *filter, const char *text)
{
    struct cursor cursor = cursor_over(span_from(text));
    struct span key = cursor_until(&cursor, '=');
    if (!key.size || !strchr(text, '='))
        return fail("bad --label '%s': use KEY=VALUE, such as endpoint='GET /orders/{id}'", text);
    if (value_is(key, "endpoint") && label_is_http_method(cursor_rest(&cursor)))
        return fail("bad --label '%s': put the method and the route in quotes, as in "
                    "endpoint='GET /orders/{id}'",
                    text);
    return label_filter_add(filter, key, cursor_rest(&cursor)) || fail("out of memory");
}

static void add_choices(struct buffer *out, struct span typed, const struct intern *choices,
                        const char *what)
{
    struct suggestion suggestion = suggestion_for(typed);
    size_t count = intern_count(choices);
    for (uint32_t id = 1; id <= count; id++)
        suggestion_offer(&suggestion, intern_get(choices, id));
    if (suggestion.best.size) {
        buffer_printf(out, "; did you mean '%.*s'?", SPAN_ARGS(suggestion.best));
        return;
    }
    for (uint32_t id = 1; id <= count && id <= MOST_LISTED; id++) {
        if (id == 1)
            buffer_printf(out, "; the %s %s", what, count > MOST_LISTED ? "include" : "are");
        buffer_printf(out, "%s '%.*s'", id == 1 ? "" : ",", SPAN_ARGS(intern_get(choices, id)));
    }
}

bool label_selection_check(const struct label_filter *filter)
{
    VECTOR_FOR_EACH (condition, &filter->conditions) {
        SCOPED_BUFFER(choices);
        if (condition->was_met)
            continue;
        if (!condition->value.size)
            return fail("every sample has the label '%.*s'", SPAN_ARGS(condition->key));
        if (!intern_count(&condition->seen)) {
            add_choices(&choices, condition->key, &filter->seen_keys, "labels");
            return fail("no sample has a label '%.*s'%s", SPAN_ARGS(condition->key),
                        buffer_text(&choices));
        }
        add_choices(&choices, condition->value, &condition->seen, "values");
        return fail("no sample has %.*s='%.*s'%s", SPAN_ARGS(condition->key),
                    SPAN_ARGS(condition->value), buffer_text(&choices));
    }
    return true;
}
