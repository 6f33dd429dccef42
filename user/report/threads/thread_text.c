#include "report/threads/thread_groups.h"

#include "report/summary.h"
#include "report/tables.h"
#include "runtimes/known_frames.h"

enum {
    USUAL_FRAMES = 24,
    IDS_SHOWN = 6,
    USUAL_CHAINS = 20,
};

struct text {
    struct thread_groups groups;
    struct screen screen;
    const struct profile *profile;
};

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void add_frame(struct text *text, const char *start, uint32_t location)
{
    SCOPED_BUFFER(place);
    struct row_key key = {0};
    row_key_set_line(&key, text->profile, location);
    row_key_add_place(key, text->profile, &place);
    screen_add_row(&text->screen,
                   (struct screen_row){.figures = start,
                                       .function = profile_string(text->profile, key.function),
                                       .place = buffer_text(&place)});
    text->screen.text.failed |= place.failed;
}

/* The application's frames are never left out. */
static void add_stack(struct text *text, struct profile_sample sample, bool has_managed)
{
    const struct view *view = &text->groups.view;
    size_t limit = text->screen.options->top ? text->screen.options->top : USUAL_FRAMES;
    size_t shown = 0, hidden = 0;
    uint32_t last = 0;
    FRAMES_FOR_EACH (location, view, sample) {
        struct frame_facts frame = view->frames[location];
        if (!thread_shows_frame(view, has_managed, location) ||
            (!frame.is_named && frame.name == last))
            continue;
        last = frame.name;
        if (shown++ < limit || (frame.kind == KIND_APPLICATION && shown - hidden <= 2 * limit))
            add_frame(text, "  ", location);
        else
            hidden++;
    }
    if (!hidden)
        return;
    screen_print(&text->screen, INK_FAINT, "    and %zu more frame%s", hidden, plural(hidden));
    screen_end_line(&text->screen);
}

static void add_thread_name(struct text *text, const struct shown_thread *thread)
{
    screen_print(&text->screen, INK_PLAIN, "thread %lld \"%s\"", (long long)thread->id,
                 profile_string(text->profile, thread->name));
}

static void add_lock(struct text *text, const struct shown_thread *thread)
{
    const struct shown_thread *holder = thread_groups_holder(&text->groups, thread);
    if (thread->lock)
        screen_print(&text->screen, INK_PLAIN, " of type %s",
                     profile_string(text->profile, thread->lock));
    if (thread->is_abandoned)
        screen_print(&text->screen, INK_RED, ", held by a thread that has exited");
    if (!holder)
        return;
    screen_print(&text->screen, INK_PLAIN, ", held by ");
    add_thread_name(text, holder);
}

static void add_deadlock(struct text *text, const struct shown_thread *first)
{
    struct screen *screen = &text->screen;
    const struct shown_thread *thread = first;
    screen_add_gap(screen);
    screen_print(screen, INK_RED, "Deadlock: these threads wait for each other's locks");
    screen_end_line(screen);
    for (size_t left = text->groups.threads.count; thread && left > 0; left--) {
        screen_print(screen, INK_PLAIN, "  ");
        add_thread_name(text, thread);
        screen_print(screen, INK_PLAIN, " has waited %s for a lock", time_of(thread->waited).text);
        add_lock(text, thread);
        screen_end_line(screen);
        add_frame(text, "    at", responsible_frame(text->groups.view.frames, thread->sample));
        thread = thread_groups_holder(&text->groups, thread);
        thread = thread == first ? NULL : thread;
    }
}

static void add_deadlocks(struct text *text, const struct shown_thread *first,
                          const struct shown_thread *end)
{
    struct id_map shown = {0};
    for (const struct shown_thread *thread = first; thread < end; thread++)
        if (thread->deadlock && !id_map_get(&shown, (uint64_t)thread->deadlock) &&
            id_map_put(&shown, (uint64_t)thread->deadlock, true) && shown.count <= USUAL_FRAMES)
            add_deadlock(text, thread);
    id_map_free(&shown);
}

static void add_pool(struct text *text, const struct shown_thread *first,
                     const struct shown_thread *end)
{
    const struct vitals *vitals = thread_groups_vitals(&text->groups, first->pid);
    long long blocked = 0;
    if (!vitals || !vitals_have(vitals, VITAL_POOL_THREADS))
        return;
    for (const struct shown_thread *thread = first; thread < end; thread++)
        blocked += thread_is_pool_worker(intern_get(&text->profile->strings, thread->name)) &&
                   !thread->is_running && thread->wait != WAIT_IDLE &&
                   thread->wait != WAIT_RUNNABLE && thread->wait != WAIT_GC;
    long long threads = vitals->of[VITAL_POOL_THREADS], queued = vitals->of[VITAL_POOL_QUEUED];
    bool is_starved = queued && 2 * blocked > threads;
    screen_print(&text->screen, is_starved ? INK_YELLOW : INK_PLAIN,
                 "Thread pool%s: %lld thread%s, %lld blocked; %lld work item%s queued",
                 is_starved ? " starved" : "", threads, plural((size_t)threads), blocked, queued,
                 plural((size_t)queued));
    screen_end_line(&text->screen);
}

static void add_group_title(struct text *text, const struct shown_thread *first)
{
    struct screen *screen = &text->screen;
    int64_t shortest = first->waited, longest = first->waited;
    for (const struct shown_thread *thread = first; thread < first + first->group_size; thread++) {
        shortest = thread->waited < shortest ? thread->waited : shortest;
        longest = thread->waited > longest ? thread->waited : longest;
    }
    screen_print(screen, INK_BOLD, "%u thread%s: %s", first->group_size, plural(first->group_size),
                 thread_state(first));
    add_lock(text, first);
    if (longest && strcmp(time_of(shortest).text, time_of(longest).text) != 0)
        screen_print(screen, INK_PLAIN, ", for %s to %s", time_of(shortest).text,
                     time_of(longest).text);
    else if (longest)
        screen_print(screen, INK_PLAIN, ", for %s", time_of(longest).text);
    if (first->endpoint)
        screen_print(screen, INK_PLAIN, ", in %s", profile_string(text->profile, first->endpoint));
    screen_end_line(screen);
}

static void add_members(struct text *text, const struct shown_thread *first, size_t count,
                        size_t most)
{
    for (size_t i = 0; i < count && i < most; i++) {
        screen_print(&text->screen, INK_FAINT, "%s%lld", i ? ", " : "  ", (long long)first[i].id);
        if (i + 1 == count || i + 1 == most || first[i + 1].name != first[i].name)
            screen_print(&text->screen, INK_FAINT, " \"%s\"",
                         profile_string(text->profile, first[i].name));
    }
    if (count > most)
        screen_print(&text->screen, INK_FAINT, " and %zu more", count - most);
    screen_end_line(&text->screen);
}

/* Each name once, with how many have it. */
static void add_idle(struct text *text, const struct shown_thread *first,
                     const struct shown_thread *end)
{
    struct ranking names = {0};
    for (const struct shown_thread *thread = first; thread < end; thread++)
        ranking_add(&names, (struct row_key){.detail = thread->name}, 1);
    ranking_sort(&names);
    screen_add_gap(&text->screen);
    screen_print(&text->screen, INK_BOLD, "%zu idle thread%s:", (size_t)(end - first),
                 plural((size_t)(end - first)));
    VECTOR_FOR_EACH (row, &names.rows) {
        screen_print(&text->screen, INK_PLAIN, "%s %s", row == names.rows.items ? "" : ",",
                     profile_string(text->profile, row->key.detail));
        if (row->value > 1)
            screen_print(&text->screen, INK_PLAIN, " (%lld)", (long long)row->value);
    }
    screen_end_line(&text->screen);
    text->screen.text.failed |= names.failed;
    ranking_free(&names);
}

static void add_chains(struct text *text, const struct shown_chains *chains)
{
    struct screen *screen = &text->screen;
    struct profile_sample sample = chains->sample;
    sample.location_count = chains->depth;
    screen_add_gap(screen);
    screen_print(screen, INK_BOLD, "%s%lld pending %s%s: %s", chains->is_estimate ? "~" : "",
                 (long long)chains->group_size, chains->is_request ? "request" : "task",
                 plural((size_t)chains->group_size), chains_state(text->profile, chains));
    if (chains->endpoint)
        screen_print(screen, INK_PLAIN, ", in %s", profile_string(text->profile, chains->endpoint));
    screen_end_line(screen);
    add_stack(text, sample, true);
}

static void add_pending(struct text *text, int64_t pid)
{
    size_t shown = 0, hidden = 0, idle = 0;
    size_t limit = text->screen.options->top ? text->screen.options->top : USUAL_CHAINS;
    VECTOR_FOR_EACH (chains, &text->groups.pending) {
        if (chains->pid != pid || !chains->group_size)
            continue;
        if (chains->is_idle)
            idle += (size_t)chains->group_size;
        else if (shown++ < limit)
            add_chains(text, chains);
        else
            hidden += (size_t)chains->group_size;
    }
    if (!hidden && !idle)
        return;
    screen_add_gap(&text->screen);
    screen_print(&text->screen, INK_FAINT, "%zu more pending, of which %zu idle; --json has all",
                 hidden + idle, idle);
    screen_end_line(&text->screen);
}

static void add_process(struct text *text, const struct shown_thread *first,
                        const struct shown_thread *end)
{
    SCOPED_BUFFER(name);
    add_process_name(&name, profile_string(text->profile, first->process), first->pid);
    screen_add_gap(&text->screen);
    screen_print(&text->screen, INK_BOLD, "%s: %zu thread%s", buffer_text(&name),
                 (size_t)(end - first), plural((size_t)(end - first)));
    screen_end_line(&text->screen);
    add_pool(text, first, end);
    add_deadlocks(text, first, end);
    int64_t pid = first->pid;
    for (; first < end && first->wait != WAIT_IDLE; first += first->group_size) {
        screen_add_gap(&text->screen);
        add_group_title(text, first);
        add_members(text, first, first->group_size, IDS_SHOWN);
        add_stack(text, first->sample, first->has_managed);
    }
    if (first < end)
        add_idle(text, first, end);
    add_pending(text, pid);
    text->screen.text.failed |= name.failed;
}

void threads_write_text(const struct profile *profile, const struct report_options *options,
                        struct buffer *out)
{
    struct text text = {.screen = screen_for(options), .profile = profile};
    if (thread_groups_open(&text.groups, profile)) {
        const struct shown_thread *first = text.groups.threads.items;
        screen_print(&text.screen, INK_PLAIN, "Threads, read in ");
        summary_add_time(&text.screen, profile);
        screen_end_line(&text.screen);
        for (size_t left = text.groups.threads.count; left > 0;) {
            const struct shown_thread *end = thread_groups_process_end(&text.groups, first);
            add_process(&text, first, end);
            left -= (size_t)(end - first);
            first = end;
        }
        summary_add_notes(&text.screen, profile, "Notes");
    } else {
        out->failed = true;
    }
    screen_finish(&text.screen, out);
    thread_groups_close(&text.groups);
}
