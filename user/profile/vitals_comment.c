#include "profile/vitals_comment.h"

#include "base/json_fields.h"

#include <jansson.h>

#define PREFIX "# vitals "

enum {
    MAX_COMMENT_SIZE = 64 << 10,
};

void vitals_write_json(const struct profile *profile, const struct process_vitals *vitals,
                       struct buffer *out)
{
    buffer_add_text(out, "{\"labels\":{");
    for (size_t i = 0; i < vitals->label_count; i++) {
        const struct profile_label *label = &vitals->labels[i];
        json_add_key(out, profile_string(profile, label->key));
        if (label->text)
            json_add_string(out, span_from(profile_string(profile, label->text)));
        else
            buffer_printf(out, "%lld", (long long)label->number);
    }
    buffer_add_byte(out, '}');
    for (int id = 0; id < VITAL_COUNT; id++) {
        if (!vitals_have(&vitals->figures, id))
            continue;
        json_add_key(out, vital_names[id]);
        json_add_integer(out, (uint64_t)vitals->figures.of[id]);
    }
    buffer_add_byte(out, '}');
}

void vitals_comment_write(const struct profile *profile, const struct process_vitals *vitals,
                          struct buffer *out)
{
    buffer_add_text(out, PREFIX);
    vitals_write_json(profile, vitals, out);
}

static bool read_labels(struct profile *profile, json_t *labels, struct process_vitals *vitals)
{
    const char *key;
    json_t *value;
    if (!json_is_object(labels) || json_object_size(labels) > COUNT_OF(vitals->labels))
        return false;
    json_object_foreach(labels, key, value)
    {
        struct profile_label *label = &vitals->labels[vitals->label_count++];
        *label = (struct profile_label){.key = profile_add_text(profile, key),
                                        .number = json_integer_value(value)};
        if (json_is_string(value))
            label->text = profile_add_text(profile, json_string_value(value));
        if (!label->key)
            return false;
    }
    return true;
}

bool vitals_comment_read(struct profile *profile, struct span comment)
{
    struct span text = span_after(comment, strlen(PREFIX));
    if (!span_starts_with(comment, PREFIX) || text.size > MAX_COMMENT_SIZE)
        return false;
    json_t *root = json_loadb(text.data, text.size, 0, NULL);
    struct process_vitals vitals = {0};
    for (int id = 0; id < VITAL_COUNT; id++) {
        const json_t *figure = json_object_get(root, vital_names[id]);
        if (json_is_integer(figure))
            vitals_add(&vitals.figures, id, json_integer_value(figure));
    }
    bool is_read = read_labels(profile, json_object_get(root, "labels"), &vitals) &&
                   profile_add_vitals(profile, &vitals, true);
    json_decref(root);
    return is_read;
}
