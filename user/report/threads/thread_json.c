#include "report/threads/thread_groups.h"

#include "base/json_fields.h"
#include "report/json_stack.h"

static void open_field(struct buffer *out, const char *key, char bracket)
{
    json_add_key(out, key);
    buffer_add_byte(out, bracket);
}

static void add_thread(struct buffer *out, const struct profile *profile,
                       const struct shown_thread *thread)
{
    json_separate(out);
    buffer_add_byte(out, '{');
    json_add_number_field(out, "id", thread->id);
    json_add_text_field(out, "name", profile_string(profile, thread->name));
    json_add_text_field(out, "state", thread_state(thread));
    json_add_number_field(out, "waited_ns", thread->waited);
    json_add_text_field(out, "endpoint", profile_string(profile, thread->endpoint));
    json_add_text_field(out, "lock", profile_string(profile, thread->lock));
    json_add_number_field(out, "holder", thread->holder);
    buffer_add_text(out, thread->is_abandoned ? ",\"abandoned\":true" : "");
    json_add_stack(out, profile, thread->sample);
    buffer_add_byte(out, '}');
}

static void add_chains(struct buffer *out, const struct profile *profile,
                       const struct shown_chains *chains)
{
    json_separate(out);
    buffer_add_byte(out, '{');
    json_add_number_field(out, "count", chains->count);
    buffer_add_text(out, chains->is_estimate ? ",\"estimated\":true" : "");
    buffer_printf(out, ",\"request\":%s", chains->is_request ? "true" : "false");
    json_add_text_field(out, "state", chains_state(profile, chains));
    json_add_text_field(out, "endpoint", profile_string(profile, chains->endpoint));
    json_add_stack(out, profile, chains->sample);
    buffer_add_byte(out, '}');
}

/* Each is a list of ids, in which a thread waits for the next. */
static void add_deadlocks(struct buffer *out, const struct thread_groups *groups,
                          const struct shown_thread *first, const struct shown_thread *end)
{
    struct id_map listed = {0};
    open_field(out, "deadlocks", '[');
    for (; first < end; first++) {
        if (!first->deadlock || id_map_get(&listed, (uint64_t)first->id))
            continue;
        json_separate(out);
        buffer_add_byte(out, '[');
        for (const struct shown_thread *thread = first;
             thread && !out->failed && !id_map_get(&listed, (uint64_t)thread->id);
             thread = thread_groups_holder(groups, thread)) {
            out->failed |= !id_map_put(&listed, (uint64_t)thread->id, true);
            json_separate(out);
            json_add_integer(out, (uint64_t)thread->id);
        }
        buffer_add_byte(out, ']');
    }
    buffer_add_byte(out, ']');
    id_map_free(&listed);
}

static void add_process(struct buffer *out, const struct thread_groups *groups,
                        const struct shown_thread *first, const struct shown_thread *end)
{
    const struct profile *profile = groups->view.profile;
    const struct vitals *vitals = thread_groups_vitals(groups, first->pid);
    json_separate(out);
    buffer_add_byte(out, '{');
    json_add_number_field(out, "pid", first->pid);
    json_add_text_field(out, "process", profile_string(profile, first->process));
    json_add_text_field(out, "container_id",
                        profile_label_text(profile, first->sample, "container_id"));
    if (vitals && vitals_have(vitals, VITAL_POOL_THREADS))
        buffer_printf(out, ",\"pool\":{\"threads\":%lld,\"queued\":%lld}",
                      (long long)vitals->of[VITAL_POOL_THREADS],
                      (long long)vitals->of[VITAL_POOL_QUEUED]);
    add_deadlocks(out, groups, first, end);
    open_field(out, "threads", '[');
    for (const struct shown_thread *thread = first; thread < end; thread++)
        add_thread(out, profile, thread);
    buffer_add_byte(out, ']');
    open_field(out, "pending", '[');
    VECTOR_FOR_EACH (chains, &groups->pending)
        if (chains->pid == first->pid)
            add_chains(out, profile, chains);
    buffer_add_text(out, "]}");
}

void threads_write_json(const struct profile *profile, struct buffer *out)
{
    struct thread_groups groups;
    out->failed |= !thread_groups_open(&groups, profile);
    buffer_add_text(out, "{\"processes\":[");
    const struct shown_thread *first = groups.threads.items;
    for (size_t left = out->failed ? 0 : groups.threads.count; left > 0;) {
        const struct shown_thread *end = thread_groups_process_end(&groups, first);
        add_process(out, &groups, first, end);
        left -= (size_t)(end - first);
        first = end;
    }
    buffer_add_byte(out, ']');
    json_add_notes(out, profile);
    buffer_add_text(out, "}\n");
    thread_groups_close(&groups);
}
