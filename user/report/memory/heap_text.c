#include "report/memory/heap.h"

#include "report/memory/heap_groups.h"
#include "report/memory/holder_path.h"
#include "report/quantity.h"
#include "report/screen.h"
#include "report/short_name.h"
#include "report/summary.h"

enum {
    USUAL_PROCESSES = 3,
    USUAL_TYPES = 8,
    USUAL_GROWING_TYPES = 5,
    USUAL_HOLDERS = 3,
    HOLDER_FRACTION = 10,  /* of its type, for a holder after the first */
    GROWTH_FRACTION = 100, /* of the largest growth */
};

struct text {
    struct view view;
    struct screen screen;
    struct heap_groups groups;
};

static struct quantity change_of(int64_t bytes)
{
    struct quantity size = quantity_of(bytes < 0 ? -(double)bytes : (double)bytes, "bytes");
    memmove(size.text + 1, size.text, sizeof(size.text) - 2);
    size.text[0] = bytes < 0 ? '-' : '+';
    return size;
}

static void add_type_name(struct text *text, struct buffer *out, uint32_t type)
{
    short_name_add(out, profile_string(text->view.profile, type),
                   text->screen.options->top ? BREVITY_NONE : BREVITY_NO_NAMESPACES);
}

static void add_heading(struct text *text, struct row_key process)
{
    SCOPED_BUFFER(name);
    struct screen *screen = &text->screen;
    const struct heap_groups *groups = &text->groups;
    const char *joint = "  ";
    add_process_name(&name, profile_string(text->view.profile, process.process), process.pid);
    screen_add_gap(screen);
    screen_print(screen, INK_BOLD, "Heap of %s: %s%s in %lld objects", buffer_text(&name),
                 groups->is_estimate ? "about " : "", size_of(groups->space).text,
                 (long long)groups->objects);
    if (vitals_have(groups->vitals, VITAL_HEAP_FREE))
        screen_print(screen, INK_PLAIN, ", with %s free between them; the process has %s",
                     size_of(groups->vitals->of[VITAL_HEAP_FREE]).text,
                     size_of(groups->vitals->of[VITAL_RESIDENT]).text);
    screen_end_line(screen);
    for (size_t i = 0; i < GENERATION_COUNT; i++, joint = ", ")
        screen_print(screen, INK_PLAIN, "%s%s %s", joint, generation_words[i].title,
                     size_of(groups->generations[i]).text);
    screen_end_line(screen);
    screen_print(screen, INK_PLAIN, "  A census includes garbage that no GC has collected yet.");
    if (groups->has_holders)
        screen_print(screen, INK_PLAIN, " No holder is known for %s.",
                     size_of(groups->unheld).text);
    screen_end_line(screen);
    screen->text.failed |= name.failed;
}

static void add_holder(struct text *text, const struct ranked_row *holder, const char *figure)
{
    SCOPED_BUFFER(path);
    const struct profile *profile = text->view.profile;
    uint32_t sample = (uint32_t)holder->parts[HEAP_SAMPLE];
    if (heap_sample_is_unheld(profile, sample)) {
        buffer_add_text(&path, "holder unknown");
    } else {
        holder_path_add(&path, &text->view, profile_sample(profile, sample),
                        text->screen.options->top);
        buffer_add_text(&path, " > ");
        add_type_name(text, &path, holder->key.detail);
    }
    screen_print(&text->screen, INK_FAINT, "%16s  ", figure);
    screen_print(&text->screen, INK_PLAIN, "%s", buffer_text(&path));
    screen_end_line(&text->screen);
    text->screen.text.failed |= path.failed;
}

static int64_t weight_of(const struct ranked_row *row, bool is_growth)
{
    return is_growth ? row->parts[HEAP_GROWTH] - row->parts[HEAP_UNHELD_GROWTH]
                     : row->parts[HEAP_SPACE];
}

/* The largest few, each found by a pass over all. */
static void add_holders(struct text *text, const struct ranked_row *type, bool is_growth)
{
    const struct ranked_row *shown[USUAL_HOLDERS] = {0};
    for (size_t count = 0; count < USUAL_HOLDERS && text->groups.has_holders; count++) {
        const struct ranked_row *best = NULL;
        int64_t most = count ? weight_of(type, is_growth) / HOLDER_FRACTION : 0;
        VECTOR_FOR_EACH (holder, &text->groups.holders.rows) {
            if (holder->key.detail == type->key.detail && weight_of(holder, is_growth) > most &&
                holder != shown[0] && holder != shown[1]) {
                most = weight_of(holder, is_growth);
                best = holder;
            }
        }
        if (!(shown[count] = best))
            return;
        add_holder(text, best, (is_growth ? change_of(most) : size_of(most)).text);
    }
}

static void add_type(struct text *text, const struct ranked_row *type, const char *figures)
{
    SCOPED_BUFFER(name);
    add_type_name(text, &name, type->key.detail);
    screen_print(&text->screen, INK_PLAIN, "%s  ", figures);
    screen_print(&text->screen, INK_BOLD, "%s", buffer_text(&name));
    screen_end_line(&text->screen);
    text->screen.text.failed |= name.failed;
}

static void add_growth(struct text *text)
{
    struct screen *screen = &text->screen;
    const struct heap_groups *groups = &text->groups;
    size_t left = screen_row_limit(screen, USUAL_GROWING_TYPES, groups->by_growth.rows.count);
    int64_t least = 0;
    screen_add_gap(screen);
    screen_print(screen, INK_BOLD, "Growth in %s: %s",
                 quantity_of((double)text->view.profile->duration, "nanoseconds").text,
                 change_of(groups->growth - groups->unheld_growth).text);
    if (groups->unheld_growth)
        screen_print(screen, INK_PLAIN, " with a holder, and %s without one, which may be garbage",
                     change_of(groups->unheld_growth).text);
    screen_end_line(screen);
    VECTOR_FOR_EACH (type, &groups->by_growth.rows) {
        SCOPED_BUFFER(figures);
        if (type->value <= least || !left)
            continue;
        left--;
        least = least || screen->options->top ? least : type->value / GROWTH_FRACTION;
        buffer_printf(&figures, "%12s  to %10s", change_of(type->value).text,
                      size_of(type->parts[HEAP_SPACE]).text);
        add_type(text, type, buffer_text(&figures));
        add_holders(text, type, true);
    }
}

static void add_largest(struct text *text)
{
    const struct heap_groups *groups = &text->groups;
    size_t usual = groups->has_growth ? USUAL_GROWING_TYPES : USUAL_TYPES;
    screen_add_gap(&text->screen);
    screen_print(&text->screen, INK_BOLD, "Largest types%s",
                 groups->has_holders ? ", and their holders" : "");
    screen_end_line(&text->screen);
    for (size_t i = 0; i < screen_row_limit(&text->screen, usual, groups->by_space.rows.count);
         i++) {
        SCOPED_BUFFER(figures);
        const struct ranked_row *type = &groups->by_space.rows.items[i];
        buffer_printf(&figures, "%12s %5.1f%% %10lld object%c", size_of(type->value).text,
                      percent_of((double)type->value, (double)groups->space),
                      (long long)type->parts[HEAP_OBJECTS],
                      type->parts[HEAP_OBJECTS] == 1 ? ' ' : 's');
        add_type(text, type, buffer_text(&figures));
        add_holders(text, type, false);
    }
}

void heap_write_text(const struct profile *profile, const struct report_options *options,
                     struct buffer *out)
{
    struct text text = {.screen = screen_for(options)};
    struct ranking processes = {0};
    bool has_memory = view_open(&text.view, profile) && heap_rank_processes(&text.view, &processes);
    size_t count = processes.rows.count,
           limit = screen_row_limit(&text.screen, USUAL_PROCESSES, count);
    for (size_t i = 0; has_memory && i < limit; i++) {
        has_memory = heap_groups_open(&text.groups, &text.view, processes.rows.items[i].key);
        add_heading(&text, processes.rows.items[i].key);
        if (text.groups.has_growth)
            add_growth(&text);
        add_largest(&text);
        heap_groups_close(&text.groups);
    }
    if (limit < count) {
        screen_add_gap(&text.screen);
        screen_print(&text.screen, INK_PLAIN, "And %zu smaller heaps; --top %zu lists them.",
                     count - limit, count);
        screen_end_line(&text.screen);
    }
    summary_add_notes(&text.screen, profile, "Notes");
    out->failed |= !has_memory;
    screen_finish(&text.screen, out);
    ranking_free(&processes);
    view_close(&text.view);
}
