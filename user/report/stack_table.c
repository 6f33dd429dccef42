#include "report/stack_table.h"

#include "report/diff/generated_names.h"
#include "report/view.h"

/* Adds one side's samples. */
struct builder {
    struct stack_table *stacks;
    struct view view;
    size_t side;
    unsigned options;
    struct known_frame {
        uint32_t frame, line;
    } * frames; /* by location, once known */
    struct buffer key;
    VECTOR(struct known_frame) path; /* leaf first */
};

void stack_table_free(struct stack_table *stacks)
{
    intern_free(&stacks->frames);
    intern_free(&stacks->paths);
    intern_free(&stacks->texts);
    VECTOR_FREE(&stacks->sample_paths);
    VECTOR_FREE(&stacks->kinds);
    VECTOR_FREE(&stacks->values);
    VECTOR_FREE(&stacks->sorted);
}

/* A frame's key is its name, after a byte that keeps processes, types and functions apart. */
struct span stack_table_name(const struct stack_table *stacks, uint32_t frame)
{
    return span_after(intern_get(&stacks->frames, frame), 1);
}

static uint32_t add_frame(struct builder *builder, enum frame_kind kind, const char *name,
                          int64_t pid)
{
    struct stack_table *stacks = builder->stacks;
    buffer_truncate(&builder->key, 0);
    buffer_add_byte(&builder->key, kind == KIND_PROCESS ? 'p' : kind == KIND_TYPE ? 't' : 'f');
    if (stacks->measures.side_count > 1 && kind != KIND_PROCESS && *name)
        generated_name_add_plain(&builder->key, span_from(name));
    else
        add_process_name(&builder->key, name, pid);
    uint32_t id = builder->key.failed ? 0 : intern_add(&stacks->frames, buffer_span(&builder->key));
    stacks->failed |= !id || (id > stacks->kinds.count && !VECTOR_PUSH(&stacks->kinds, kind));
    return id;
}

static void push(struct builder *builder, uint32_t frame, uint32_t line)
{
    builder->stacks->failed |= !VECTOR_PUSH(&builder->path, (struct known_frame){frame, line});
}

static uint32_t add_text(struct builder *builder, struct span text)
{
    uint32_t id = text.size ? intern_add(&builder->stacks->texts, text) : 0;
    builder->stacks->failed |= text.size && !id;
    return id;
}

static struct known_frame add_location(struct builder *builder, uint32_t location)
{
    const struct profile *profile = builder->view.profile;
    struct frame_facts facts = builder->view.frames[location];
    struct profile_location place = profile_location(profile, location);
    uint32_t frame = add_frame(builder, facts.kind, profile_string(profile, facts.name), 0);
    if (!(builder->options & STACK_TABLE_WITH_DETAILS) || !place.line)
        return (struct known_frame){frame, 0};
    buffer_truncate(&builder->key, 0);
    buffer_printf(&builder->key, "%.*s:%u",
                  SPAN_ARGS(source_name(profile, profile_function(profile, place.function).file)),
                  place.line);
    return (struct known_frame){frame, add_text(builder, buffer_span(&builder->key))};
}

static void push_functions(struct builder *builder, struct profile_sample sample)
{
    const struct view *view = &builder->view;
    uint32_t callee = 0;
    FRAMES_FOR_EACH (location, view, sample) {
        struct frame_facts facts = view->frames[location];
        struct known_frame *known = &builder->frames[location];
        if (!known->frame)
            *known = add_location(builder, location);
        bool folds = builder->options & STACK_TABLE_FOLDING_UNNAMED && !facts.is_named &&
                     facts.is_in_native_file;
        if (!folds || known->frame != callee)
            push(builder, callee = known->frame, known->line);
    }
    if (!sample.location_count)
        push(builder, add_frame(builder, KIND_NATIVE, "", 0), 0);
}

/* A path's key is its frames; and with details, their lines and the labels. */
static uint32_t intern_path(struct builder *builder, struct profile_sample sample)
{
    static const enum label_key keys[STACK_LABEL_COUNT] = {KEY_ENDPOINT, KEY_THREAD, KEY_WAIT};
    struct buffer *key = &builder->key;
    buffer_truncate(key, 0);
    for (size_t i = builder->path.count; i-- > 0;)
        buffer_add_uint(key, builder->path.items[i].frame, sizeof(uint32_t));
    if (builder->options & STACK_TABLE_WITH_DETAILS) {
        for (size_t i = builder->path.count; i-- > 0;)
            buffer_add_uint(key, builder->path.items[i].line, sizeof(uint32_t));
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            buffer_add_uint(key, add_text(builder, view_text(&builder->view, sample, keys[i])),
                            sizeof(uint32_t));
    }
    return key->failed ? 0 : intern_add(&builder->stacks->paths, buffer_span(key));
}

static uint32_t add_path(struct builder *builder, struct profile_sample sample)
{
    const struct view *view = &builder->view;
    uint32_t type = view_label(view, sample, KEY_TYPE).text;
    struct profile_label process = view_label(view, sample, KEY_PROCESS);
    int64_t pid =
        builder->options & STACK_TABLE_WITH_PIDS ? view_label(view, sample, KEY_PID).number : 0;
    builder->path.count = 0;
    if (type)
        push(builder, add_frame(builder, KIND_TYPE, profile_string(view->profile, type), 0), 0);
    push_functions(builder, sample);
    if (process.key || pid)
        push(builder,
             add_frame(builder, KIND_PROCESS, profile_string(view->profile, process.text), pid), 0);
    return intern_path(builder, sample);
}

static void add_sample(struct builder *builder, uint32_t id)
{
    struct stack_table *stacks = builder->stacks;
    const struct measures *measures = &stacks->measures;
    const int64_t *values = profile_values(builder->view.profile, id);
    struct profile_sample sample = profile_sample(builder->view.profile, id);
    size_t width = measures->count * measures->side_count;
    uint32_t path = 0;
    for (size_t i = 0; i < measures->count; i++) {
        int64_t value = values[measures->items[i].types[builder->side]];
        if (!value)
            continue;
        path = path ? path : add_path(builder, sample);
        stacks->failed |= !path || !VECTOR_RESERVE(&stacks->values, width);
        if (stacks->failed)
            return;
        while (stacks->values.count < path * width)
            stacks->values.items[stacks->values.count++] = 0;
        stacks->values.items[(path - 1) * width + i * measures->side_count + builder->side] +=
            value;
        stacks->is_estimated[i] |= type_is_estimated(measures->items[i].name) ||
                                   view_label(&builder->view, sample, KEY_ESTIMATED).text;
    }
    if (builder->options & STACK_TABLE_WITH_DETAILS && builder->side == SIDE_OLD)
        stacks->failed |= !VECTOR_PUSH(&stacks->sample_paths, path);
}

static void add_side(struct stack_table *stacks, size_t side, unsigned options)
{
    const struct profile *profile = stacks->measures.inputs[side].profile;
    struct builder builder = {.stacks = stacks, .side = side, .options = options};
    builder.frames = calloc(intern_count(&profile->locations) + 1, sizeof(*builder.frames));
    if (builder.frames && view_open(&builder.view, profile))
        for (uint32_t id = 1; id <= intern_count(&profile->samples) && !stacks->failed; id++)
            add_sample(&builder, id);
    else
        stacks->failed = true;
    view_close(&builder.view);
    free(builder.frames);
    buffer_free(&builder.key);
    VECTOR_FREE(&builder.path);
}

static int compare_stacks(const void *left, const void *right, void *stacks)
{
    const struct stack_row *a = left, *b = right;
    for (size_t i = 0; i < a->depth && i < b->depth; i++) {
        if (a->frames[i] != b->frames[i]) {
            int order = strcmp(stack_table_name(stacks, a->frames[i]).data,
                               stack_table_name(stacks, b->frames[i]).data);
            return order ? order : COMPARE(a->frames[i], b->frames[i]);
        }
    }
    return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a->path, b->path);
}

bool stack_table_build(struct stack_table *stacks, const struct measures *measures,
                       unsigned options)
{
    *stacks = (struct stack_table){.measures = *measures};
    if (options & STACK_TABLE_OF_SHOWN_MEASURE && measures->count) {
        stacks->measures.items[0] = measures->items[measures->shown];
        stacks->measures.count = 1;
        stacks->measures.shown = 0;
    }
    for (size_t side = 0; side < measures->side_count; side++)
        add_side(stacks, side, options);
    size_t count = intern_count(&stacks->paths);
    if (stacks->failed || !VECTOR_RESERVE(&stacks->sorted, count))
        return false;
    size_t width = stacks->measures.count * measures->side_count;
    for (uint32_t id = 1; id <= count; id++) {
        struct span path = intern_get(&stacks->paths, id);
        struct stack_row row = {.frames = (const void *)path.data,
                                .depth = path.size / sizeof(uint32_t),
                                .path = id,
                                .values = &stacks->values.items[(id - 1) * width]};
        if (options & STACK_TABLE_WITH_DETAILS) {
            row.depth = (row.depth - STACK_LABEL_COUNT) / 2;
            row.lines = row.frames + row.depth;
            row.labels = row.lines + row.depth;
        }
        stacks->sorted.items[stacks->sorted.count++] = row;
    }
    if (count > 1)
        qsort_r(stacks->sorted.items, count, sizeof(struct stack_row), compare_stacks, stacks);
    return true;
}
