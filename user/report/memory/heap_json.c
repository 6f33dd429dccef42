#include "report/memory/heap.h"

#include "base/json_fields.h"
#include "report/json_stack.h"
#include "report/memory/heap_groups.h"

static void add_figures(struct buffer *out, const struct heap_groups *groups, const int64_t *parts)
{
    json_add_key(out, "objects");
    buffer_printf(out, "%lld,\"bytes\":%lld", (long long)parts[HEAP_OBJECTS],
                  (long long)parts[HEAP_SPACE]);
    if (groups->has_growth)
        buffer_printf(out, ",\"growth_bytes\":%lld", (long long)parts[HEAP_GROWTH]);
}

static void add_holder(struct buffer *out, const struct profile *profile,
                       const struct heap_groups *groups, const struct ranked_row *holder)
{
    uint32_t id = (uint32_t)holder->parts[HEAP_SAMPLE];
    struct profile_sample sample = profile_sample(profile, id);
    json_separate(out);
    buffer_add_text(out, "{\"path\":[");
    for (size_t i = heap_sample_is_unheld(profile, id) ? 0 : sample.location_count; i-- > 0;) {
        json_separate(out);
        json_add_string(out, span_from(frame_name(profile, sample.locations[i])));
    }
    buffer_add_byte(out, ']');
    add_figures(out, groups, holder->parts);
    buffer_add_byte(out, '}');
}

static void add_types(struct buffer *out, const struct profile *profile,
                      const struct heap_groups *groups)
{
    /* Links the holders of each type, in their order. */
    struct id_map firsts = {0};
    size_t count = groups->has_holders ? groups->holders.rows.count : 0;
    uint32_t *next = calloc(count + 1, sizeof(*next));
    out->failed |= !next;
    for (size_t id = count; id > 0 && next; id--) {
        uint32_t type = groups->holders.rows.items[id - 1].key.detail;
        next[id] = (uint32_t)id_map_get(&firsts, type);
        out->failed |= !id_map_put(&firsts, type, id);
    }
    buffer_add_text(out, ",\"types\":[");
    VECTOR_FOR_EACH (type, &groups->by_space.rows) {
        json_separate(out);
        buffer_add_byte(out, '{');
        json_add_text_field(out, "type", profile_string(profile, type->key.detail));
        add_figures(out, groups, type->parts);
        buffer_add_text(out, ",\"holders\":[");
        for (uint32_t id = (uint32_t)id_map_get(&firsts, type->key.detail); id && next;
             id = next[id])
            add_holder(out, profile, groups, &groups->holders.rows.items[id - 1]);
        buffer_add_text(out, "]}");
    }
    buffer_add_byte(out, ']');
    id_map_free(&firsts);
    free(next);
}

static void add_process(struct buffer *out, const struct view *view,
                        const struct ranked_row *process)
{
    const struct profile *profile = view->profile;
    struct heap_groups groups;
    out->failed |= !heap_groups_open(&groups, view, process->key);
    json_separate(out);
    buffer_add_byte(out, '{');
    json_add_number_field(out, "pid", process->key.pid);
    json_add_text_field(out, "process", profile_string(profile, process->key.process));
    json_add_text_field(
        out, "container_id",
        profile_label_text(profile, profile_sample(profile, (uint32_t)process->parts[HEAP_SAMPLE]),
                           "container_id"));
    add_figures(out, &groups, (const int64_t[]){groups.objects, groups.space, groups.growth});
    buffer_printf(
        out, ",\"free_bytes\":%lld,\"resident_bytes\":%lld,\"gcs\":%lld%s,\"generations\":{",
        (long long)groups.vitals->of[VITAL_HEAP_FREE], (long long)groups.vitals->of[VITAL_RESIDENT],
        (long long)groups.vitals->of[VITAL_HEAP_COLLECTIONS],
        groups.is_estimate ? ",\"estimated\":true" : "");
    for (size_t i = 0; i < COUNT_OF(groups.generations); i++) {
        json_add_key(out, generation_words[i].name);
        buffer_printf(out, "%lld", (long long)groups.generations[i]);
    }
    buffer_add_byte(out, '}');
    add_types(out, profile, &groups);
    buffer_add_byte(out, '}');
    heap_groups_close(&groups);
}

void heap_write_json(const struct profile *profile, struct buffer *out)
{
    struct view view;
    struct ranking processes = {0};
    out->failed |= !view_open(&view, profile) || !heap_rank_processes(&view, &processes);
    buffer_add_text(out, "{\"processes\":[");
    for (size_t i = 0; i < processes.rows.count && !out->failed; i++)
        add_process(out, &view, &processes.rows.items[i]);
    buffer_add_byte(out, ']');
    json_add_notes(out, profile);
    buffer_add_text(out, "}\n");
    ranking_free(&processes);
    view_close(&view);
}
