#include "serve/endpoint_metrics.h"

#include "serve/exposition.h"

#define OTHER "other"
#define PREFIX "dotprof_"

void endpoint_metrics_free(struct endpoint_metrics *metrics)
{
    intern_free(&metrics->names);
    VECTOR_FREE(&metrics->totals);
}

size_t endpoint_metrics_size(const struct endpoint_metrics *metrics)
{
    return intern_count(&metrics->names) - (intern_find(&metrics->names, span_from(OTHER)) != 0);
}

bool endpoint_metrics_add(struct endpoint_metrics *metrics, const char *endpoint,
                          const struct endpoint_totals *values, size_t *room)
{
    uint32_t id = intern_find(&metrics->names, span_from(endpoint));
    size_t size = endpoint_metrics_size(metrics);
    bool fits = id || (*room && size < MAX_METERED_ENDPOINTS);
    if (!id && VECTOR_RESERVE(&metrics->totals, 1))
        id = intern_add(&metrics->names, span_from(fits ? endpoint : OTHER));
    if (!id)
        return false;
    if (id > metrics->totals.count)
        metrics->totals.items[metrics->totals.count++] = (struct endpoint_totals){0};
    *room -= endpoint_metrics_size(metrics) - size;
    for (size_t i = 0; i < VALUE_COUNT; i++)
        metrics->totals.items[id - 1].of[i] += values->of[i];
    return fits;
}

static void add_name(struct buffer *name, enum value_id id)
{
    buffer_printf(name, PREFIX "endpoint_%s", sample_types[id].metric + strlen(PREFIX));
}

void endpoint_metrics_write_family(enum value_id id, struct buffer *out)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(help);
    add_name(&name, id);
    buffer_printf(&help, "The part of %s that requests caused, by endpoint.",
                  sample_types[id].metric);
    exposition_add_family(out, buffer_text(&name), "counter", buffer_text(&help));
    out->failed |= name.failed || help.failed;
}

void endpoint_metrics_write(const struct endpoint_metrics *metrics, enum value_id id,
                            const char *labels, struct buffer *out)
{
    SCOPED_BUFFER(name);
    add_name(&name, id);
    for (uint32_t i = 0; i < metrics->totals.count; i++) {
        SCOPED_BUFFER(all);
        buffer_add_text(&all, labels);
        exposition_add_label(&all, "endpoint", intern_get(&metrics->names, i + 1).data);
        exposition_add_total(out, buffer_text(&name), buffer_text(&all), id,
                             metrics->totals.items[i].of[id]);
        out->failed |= name.failed || all.failed;
    }
}
