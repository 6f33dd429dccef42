#include "report/threads/thread_groups.h"

bool profile_has_threads(const struct profile *profile)
{
    return profile_find_type(profile, "threads") == 0 &&
           intern_find(&profile->strings, span_from("thread_id"));
}

void thread_groups_close(struct thread_groups *groups)
{
    view_close(&groups->view);
    VECTOR_FREE(&groups->threads);
    VECTOR_FREE(&groups->pending);
    id_map_free(&groups->by_id);
}

bool thread_shows_frame(const struct view *view, bool has_managed, uint32_t location)
{
    struct frame_facts frame = view->frames[location];
    return frame.is_truncation || (has_managed ? kind_is_managed(frame.kind) && !frame.is_stub
                                               : frame.kind != KIND_KERNEL);
}

static void add_frame_key(const struct view *view, uint32_t location, struct buffer *key)
{
    buffer_add_uint(key, view->frames[location].name, sizeof(uint32_t));
    buffer_add_uint(key, profile_location(view->profile, location).line, sizeof(uint32_t));
}

/* 0 when out of memory. */
static uint32_t number_stack(const struct view *view, struct shown_thread *thread,
                             struct intern *stacks)
{
    SCOPED_BUFFER(key);
    FRAMES_FOR_EACH (location, view, thread->sample) {
        thread->has_managed |= kind_is_managed(view->frames[location].kind);
        thread->has_application |= view->frames[location].kind == KIND_APPLICATION;
    }
    buffer_add_byte(&key, 0);
    FRAMES_FOR_EACH (location, view, thread->sample)
        if (thread_shows_frame(view, thread->has_managed, location))
            add_frame_key(view, location, &key);
    return key.failed ? 0 : intern_add(stacks, buffer_span(&key));
}

static struct shown_thread read_thread(const struct view *view, struct profile_sample sample)
{
    const struct profile *profile = view->profile;
    uint32_t wait = view_label(view, sample, KEY_WAIT).text;
    return (struct shown_thread){.sample = sample,
                                 .pid = view_label(view, sample, KEY_PID).number,
                                 .id = profile_find_label(profile, sample, "thread_id").number,
                                 .waited = profile_find_label(profile, sample, "waited").number,
                                 .holder = profile_find_label(profile, sample, "holder").number,
                                 .deadlock = profile_find_label(profile, sample, "deadlock").number,
                                 .process = view_label(view, sample, KEY_PROCESS).text,
                                 .name = view_label(view, sample, KEY_THREAD).text,
                                 .endpoint = view_label(view, sample, KEY_ENDPOINT).text,
                                 .lock = profile_find_label(profile, sample, "lock").text,
                                 .wait = wait_kind_named(intern_get(&profile->strings, wait)),
                                 .is_running = !wait,
                                 .is_abandoned =
                                     profile_find_label(profile, sample, "abandoned").text != 0};
}

static int compare_contents(const struct shown_thread *a, const struct shown_thread *b)
{
    const int64_t left[] = {a->pid,    a->stack, a->is_running, a->wait,
                            a->holder, a->lock,  a->endpoint};
    const int64_t right[] = {b->pid,    b->stack, b->is_running, b->wait,
                             b->holder, b->lock,  b->endpoint};
    for (size_t i = 0; i < COUNT_OF(left); i++)
        if (left[i] != right[i])
            return COMPARE(left[i], right[i]);
    return 0;
}

static int compare_alike(const void *left, const void *right)
{
    const struct shown_thread *a = left, *b = right;
    int order = compare_contents(a, b);
    return order ? order : COMPARE(a->id, b->id);
}

static int tier_of(const struct shown_thread *thread)
{
    return thread->wait == WAIT_IDLE ? 2 : !thread->has_application;
}

static int compare_shown(const void *left, const void *right)
{
    const struct shown_thread *a = left, *b = right;
    int order = a->pid != b->pid           ? COMPARE(a->pid, b->pid)
                : tier_of(a) != tier_of(b) ? COMPARE(tier_of(a), tier_of(b))
                                           : COMPARE(b->group_size, a->group_size);
    order = order ? order : COMPARE(b->lock || b->endpoint, a->lock || a->endpoint);
    return order ? order : compare_alike(a, b);
}

static void sort_into_groups(struct thread_groups *groups)
{
    struct shown_thread *threads = groups->threads.items;
    size_t count = groups->threads.count;
    VECTOR_SORT(&groups->threads, compare_alike);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_contents(&threads[first], &threads[end]))
            end++;
        for (size_t i = first; i < end; i++)
            threads[i].group_size = (uint32_t)(end - first);
    }
    VECTOR_SORT(&groups->threads, compare_shown);
    for (size_t i = 1; i < count; i++)
        if (!compare_contents(&threads[i - 1], &threads[i]))
            threads[i].group_size = 0;
}

static int compare_chains(const void *left, const void *right)
{
    const struct shown_chains *a = left, *b = right;
    return a->is_idle != b->is_idle         ? COMPARE(a->is_idle, b->is_idle)
           : a->is_request != b->is_request ? COMPARE(b->is_request, a->is_request)
           : a->group_size != b->group_size ? COMPARE(b->group_size, a->group_size)
                                            : COMPARE(a->endpoint, b->endpoint);
}

/* Adds the last chains to their group. `firsts` has the number of each group's first. */
static bool join_group(struct thread_groups *groups, struct intern *keys, struct id_map *firsts)
{
    SCOPED_BUFFER(key);
    struct shown_chains *last = &groups->pending.items[groups->pending.count - 1];
    const int64_t facts[] = {last->pid, last->endpoint, last->state, last->is_request};
    last->depth = last->sample.location_count;
    for (size_t i = 0; i < last->sample.location_count; i++)
        if (groups->view.frames[last->sample.locations[i]].kind == KIND_APPLICATION)
            last->depth = i + 1;
    buffer_add(&key, SPAN_OF(facts));
    for (size_t i = 0; i < last->depth; i++)
        add_frame_key(&groups->view, last->sample.locations[i], &key);
    uint32_t id = key.failed ? 0 : intern_add(keys, buffer_span(&key));
    if (!id || (!id_map_get(firsts, id) && !id_map_put(firsts, id, groups->pending.count)))
        return false;
    int64_t *size = &groups->pending.items[id_map_get(firsts, id) - 1].group_size;
    if (__builtin_add_overflow(*size, last->count, size))
        *size = INT64_MAX;
    return true;
}

static bool read_pending(struct thread_groups *groups, const struct profile *profile)
{
    const struct view *view = &groups->view;
    struct intern keys = {0};
    struct id_map firsts = {0};
    bool has_memory = true;
    int type = profile_find_type(profile, "pending");
    for (uint32_t id = 1; has_memory && type >= 0 && id <= intern_count(&profile->samples); id++) {
        struct profile_sample sample = profile_sample(profile, id);
        struct shown_chains chains = {
            .sample = sample,
            .pid = view_label(view, sample, KEY_PID).number,
            .count = profile_values(profile, id)[type],
            .endpoint = view_label(view, sample, KEY_ENDPOINT).text,
            .state = view_label(view, sample, KEY_WAIT).text,
            .is_request = profile_find_label(profile, sample, "request").text != 0,
            .is_estimate = view_label(view, sample, KEY_ESTIMATED).text != 0};
        chains.is_idle = wait_kind_named(intern_get(&profile->strings, chains.state)) == WAIT_IDLE;
        if (chains.count > 0)
            has_memory =
                VECTOR_PUSH(&groups->pending, chains) && join_group(groups, &keys, &firsts);
    }
    intern_free(&keys);
    id_map_free(&firsts);
    VECTOR_SORT(&groups->pending, compare_chains);
    return has_memory;
}

bool thread_groups_open(struct thread_groups *groups, const struct profile *profile)
{
    struct intern stacks = {0};
    *groups = (struct thread_groups){0};
    bool has_memory = view_open(&groups->view, profile);
    for (uint32_t id = 1; has_memory && id <= intern_count(&profile->samples); id++) {
        struct shown_thread thread = read_thread(&groups->view, profile_sample(profile, id));
        has_memory = !profile_values(profile, id)[0] ||
                     ((thread.stack = number_stack(&groups->view, &thread, &stacks)) &&
                      VECTOR_PUSH(&groups->threads, thread));
    }
    intern_free(&stacks);
    sort_into_groups(groups);
    for (size_t i = 0; has_memory && i < groups->threads.count; i++)
        has_memory = id_map_put(&groups->by_id, (uint64_t)groups->threads.items[i].id, i + 1);
    return has_memory && read_pending(groups, profile);
}

const struct shown_thread *thread_groups_holder(const struct thread_groups *groups,
                                                const struct shown_thread *thread)
{
    uint64_t number = thread->holder ? id_map_get(&groups->by_id, (uint64_t)thread->holder) : 0;
    return number ? &groups->threads.items[number - 1] : NULL;
}

const struct shown_thread *thread_groups_process_end(const struct thread_groups *groups,
                                                     const struct shown_thread *first)
{
    const struct shown_thread *end = first;
    while (end < groups->threads.items + groups->threads.count && end->pid == first->pid)
        end++;
    return end;
}

const struct vitals *thread_groups_vitals(const struct thread_groups *groups, int64_t pid)
{
    VECTOR_FOR_EACH (vitals, &groups->view.profile->vitals)
        if (view_label(&groups->view, vitals_subject(vitals), KEY_PID).number == pid)
            return &vitals->figures;
    return NULL;
}
