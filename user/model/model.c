#include "model/model.h"

enum {
    FEWEST_NAMES_TO_SWEEP = 100 * 1000,
};

void model_free(struct model *model)
{
    pool_free(&model->texts);
    pool_free(&model->frames);
    pool_free(&model->stacks);
    pool_free(&model->labels);
    id_map_free(&model->by_address);
}

text_id model_add_text(struct model *model, struct span text)
{
    return text.size ? pool_add(&model->texts, text) : 0;
}

struct span model_text(const struct model *model, text_id id)
{
    return pool_get(&model->texts, id);
}

frame_id model_add_frame(struct model *model, struct frame frame)
{
    return frame.name ? pool_add(&model->frames, SPAN_OF(frame)) : 0;
}

void model_name_frame(struct model *model, frame_id unnamed, frame_id named)
{
    pool_entry(&model->frames, unnamed)->link = named;
}

bool model_frame_was_named(const struct model *model, frame_id id)
{
    return pool_entry(&model->frames, id)->link;
}

static const struct frame *stored_frame(const struct model *model, frame_id id)
{
    return (const void *)pool_entry(&model->frames, id)->data;
}

struct frame model_frame(const struct model *model, frame_id id)
{
    if (!id)
        return (struct frame){0};
    frame_id named = pool_entry(&model->frames, id)->link;
    return *stored_frame(model, named ? named : id);
}

bool model_frame_has(const struct model *model, frame_id id, enum frame_trait trait,
                     frame_test *decide)
{
    if (!id)
        return false;
    struct pool_entry *entry = pool_entry(&model->frames, id);
    entry = entry->link ? pool_entry(&model->frames, entry->link) : entry;
    unsigned is_known = 1U << 2 * trait, holds = is_known << 1;
    if (!(entry->memo & is_known)) {
        const struct frame *frame = (const void *)entry->data;
        bool answer = decide(model_text(model, frame->name), model_text(model, frame->file));
        entry->memo |= is_known | (answer ? holds : 0);
    }
    return entry->memo & holds;
}

/* The value has the space, so that with an equal key the address is equal too. */
static uint64_t address_key(uint32_t space, uint64_t address)
{
    return address ^ space * UINT64_C(0x9e3779b97f4a7c15);
}

frame_id model_recall(const struct model *model, uint32_t space, uint64_t address)
{
    uint64_t value = id_map_get(&model->by_address, address_key(space, address));
    return value >> 32 == space ? (frame_id)value : 0;
}

uint32_t model_space(struct model *model, uint32_t *space)
{
    if (!*space && model->last_space < UINT32_MAX)
        *space = ++model->last_space;
    return *space;
}

void model_remember(struct model *model, uint32_t *space, uint64_t address, frame_id frame)
{
    if (frame && model_space(model, space))
        id_map_put(&model->by_address, address_key(*space, address),
                   (uint64_t)*space << 32 | frame);
}

void model_forget_addresses(struct model *model)
{
    id_map_free(&model->by_address);
}

stack_id model_add_stack(struct model *model, const frame_id *leaf_first, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!leaf_first[i])
            return 0;
    return pool_add(&model->stacks,
                    (struct span){(const char *)leaf_first, count * sizeof(*leaf_first)});
}

const frame_id *model_stack(const struct model *model, stack_id id, size_t *count)
{
    struct span bytes = pool_get(&model->stacks, id);
    *count = bytes.size / sizeof(frame_id);
    return id ? (const void *)bytes.data : NULL;
}

static void add_label(struct model *model, struct sample_labels *labels, const char *key,
                      struct sample_label label)
{
    if ((!label.text && !label.number) || labels->count == MAX_LABELS ||
        !(label.key = model_add_text(model, span_from(key))))
        return;
    for (size_t i = 0; i < labels->count; i++)
        if (labels->items[i].key == label.key)
            return;
    labels->items[labels->count++] = label;
}

void model_label_text(struct model *model, struct sample_labels *labels, const char *key,
                      struct span text)
{
    add_label(model, labels, key, (struct sample_label){.text = model_add_text(model, text)});
}

void model_label_number(struct model *model, struct sample_labels *labels, const char *key,
                        int64_t number)
{
    add_label(model, labels, key, (struct sample_label){.number = number});
}

struct span model_find_label(const struct model *model, const struct sample_labels *labels,
                             const char *key)
{
    for (size_t i = 0; i < labels->count; i++)
        if (span_is(model_text(model, labels->items[i].key), key))
            return model_text(model, labels->items[i].text);
    return span_from("");
}

labels_id model_add_labels(struct model *model, const struct sample_labels *labels)
{
    return pool_add(&model->labels, (struct span){(const char *)labels->items,
                                                  labels->count * sizeof(*labels->items)});
}

void model_labels(const struct model *model, labels_id id, struct sample_labels *labels)
{
    struct span bytes = pool_get(&model->labels, id);
    labels->count = bytes.size / sizeof(*labels->items);
    memcpy(labels->items, bytes.data, bytes.size);
}

static void change_holds(struct pool *pool, uint32_t id, int change)
{
    if (id)
        pool_entry(pool, id)->holds += (uint32_t)change;
}

void model_hold(struct model *model, struct trace trace)
{
    change_holds(&model->stacks, trace.stack, 1);
    change_holds(&model->labels, trace.labels, 1);
}

void model_release(struct model *model, struct trace trace)
{
    change_holds(&model->stacks, trace.stack, -1);
    change_holds(&model->labels, trace.labels, -1);
}

void model_hold_frame(struct model *model, frame_id id)
{
    change_holds(&model->frames, id, 1);
}

void model_release_frame(struct model *model, frame_id id)
{
    change_holds(&model->frames, id, -1);
}

static void mark_text(struct model *model, text_id id)
{
    if (id)
        pool_entry(&model->texts, id)->is_marked = true;
}

static void mark_frame(struct model *model, frame_id id)
{
    while (id && !pool_entry(&model->frames, id)->is_marked) {
        struct pool_entry *entry = pool_entry(&model->frames, id);
        const struct frame *frame = stored_frame(model, id);
        const text_id texts[] = {frame->file, frame->build_id, frame->name, frame->system_name,
                                 frame->source};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            mark_text(model, texts[i]);
        entry->is_marked = true;
        id = entry->link ? entry->link : frame->inlined_into;
    }
}

/* The stacks and labels have just been swept, so all that are left are held. */
static void sweep_names(struct model *model)
{
    VECTOR_FOR_EACH (stack, &model->stacks.entries)
        for (size_t i = 0; i < stack->size / sizeof(frame_id); i++)
            mark_frame(model, ((const frame_id *)stack->data)[i]);
    for (frame_id id = 1; id <= model->frames.entries.count; id++)
        if (pool_entry(&model->frames, id)->holds)
            mark_frame(model, id);
    VECTOR_FOR_EACH (labels, &model->labels.entries) {
        const struct sample_label *items = (const void *)labels->data;
        for (size_t i = 0; i < labels->size / sizeof(*items); i++) {
            mark_text(model, items[i].key);
            mark_text(model, items[i].text);
        }
    }
    model_forget_addresses(model);
    pool_sweep(&model->frames);
    pool_sweep(&model->texts);
}

void model_sweep_traces(struct model *model)
{
    pool_sweep(&model->stacks);
    pool_sweep(&model->labels);
}

void model_sweep(struct model *model)
{
    model_sweep_traces(model);
    /* An entry of the cache takes a quarter of the room of a name. */
    size_t names =
        pool_count(&model->texts) + pool_count(&model->frames) + model->by_address.count / 4;
    /* The limit is set one sweep later, when the frames that are in use have come back. */
    if (!model->most_names) {
        model->most_names = FEWEST_NAMES_TO_SWEEP + 2 * names;
    } else if (names > model->most_names) {
        sweep_names(model);
        model->most_names = 0;
    }
}
