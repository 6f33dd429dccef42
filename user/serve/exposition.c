#include "serve/exposition.h"

#include "base/clock.h"

void exposition_add_family(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void exposition_add_value(struct buffer *out, const char *name, const char *labels, double value)
{
    buffer_printf(out, "%s%s%s%s %.15g\n", name, labels[0] ? "{" : "", labels, labels[0] ? "}" : "",
                  value);
}

void exposition_add_total(struct buffer *out, const char *name, const char *labels,
                          enum value_id id, int64_t total)
{
    double unit = strcmp(sample_types[id].unit, "nanoseconds") == 0 ? SECOND : 1;
    exposition_add_value(out, name, labels, (double)total / unit);
}

/* A profile's texts have no line breaks. */
void exposition_add_label(struct buffer *labels, const char *key, const char *value)
{
    if (!value[0])
        return;
    buffer_printf(labels, "%s%s=\"", labels->size ? "," : "", key);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            buffer_add_byte(labels, '\\');
        buffer_add_byte(labels, *value);
    }
    buffer_add_byte(labels, '"');
}
