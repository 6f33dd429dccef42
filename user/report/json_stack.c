#include "report/json_stack.h"

#include "base/json_fields.h"
#include "report/frame_kind.h"

static void add_frame(struct buffer *out, const struct profile *profile, uint32_t id)
{
    struct profile_location location = profile_location(profile, id);
    json_separate(out);
    buffer_add_byte(out, '{');
    json_add_text_field(out, "name", frame_name(profile, id));
    json_add_text_field(out, "file",
                        profile_string(profile, profile_function(profile, location.function).file));
    json_add_number_field(out, "line", location.line);
    buffer_add_byte(out, '}');
}

void json_add_stack(struct buffer *out, const struct profile *profile, struct profile_sample sample)
{
    json_add_key(out, "stack");
    buffer_add_byte(out, '[');
    for (size_t i = 0; i < sample.location_count; i++)
        for (uint32_t id = sample.locations[i]; id; id = profile_location(profile, id).inlined_into)
            add_frame(out, profile, id);
    buffer_add_byte(out, ']');
}

void json_add_notes(struct buffer *out, const struct profile *profile)
{
    json_add_key(out, "notes");
    buffer_add_byte(out, '[');
    VECTOR_FOR_EACH (comment, &profile->comments) {
        json_separate(out);
        json_add_string(out, intern_get(&profile->strings, *comment));
    }
    buffer_add_byte(out, ']');
}
