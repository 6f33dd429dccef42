#include "report/row_key.h"

#include "base/json_fields.h"

struct row_key process_key(const struct view *view, struct profile_sample sample)
{
    return (struct row_key){.process = view_label(view, sample, KEY_PROCESS).text,
                            .pid = view_label(view, sample, KEY_PID).number};
}

void row_key_set_line(struct row_key *key, const struct profile *profile, uint32_t location)
{
    struct profile_location place = profile_location(profile, location);
    struct profile_function function = profile_function(profile, place.function);
    key->function = function.name;
    key->source = place.line ? function.file : 0;
    key->line = place.line;
}

void row_key_add_place(struct row_key key, const struct profile *profile, struct buffer *out)
{
    if (key.source)
        buffer_printf(out, "  %.*s:%u", SPAN_ARGS(source_name(profile, key.source)), key.line);
    if (key.endpoint)
        buffer_printf(out, "  %s", profile_string(profile, key.endpoint));
}

void row_key_add_json(struct row_key key, const struct profile *profile, struct buffer *out)
{
    json_add_text_field(out, "process", profile_string(profile, key.process));
    json_add_number_field(out, "pid", key.pid);
    json_add_text_field(out, "function", profile_string(profile, key.function));
    json_add_text_field(out, "file", profile_string(profile, key.source));
    json_add_number_field(out, "line", key.line);
    json_add_text_field(out, "endpoint", profile_string(profile, key.endpoint));
    json_add_text_field(out, "detail", profile_string(profile, key.detail));
}
