#include "report/stack_table.h"

#include "report/view.h"

/* Adds one side's samples. */
struct builder {
    struct stack_table *stacks;
    struct view view;
    size_t side;
    unsigned options;
    uint32_t *frames; /* by location, once known */
    struct buffer key;
    VECTOR(uint32_t) path; /* leaf first, until it is whole */
};

void stack_table_free(struct stack_table *stacks)
{
    intern_free(&stacks->frames);
    intern_free(&stacks->paths);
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
    add_process_name(&builder->key, name, pid);
    uint32_t id = builder->key.failed ? 0 : intern_add(&stacks->frames, buffer_span(&builder->key));
    stacks->failed |= !id || (id > stacks->kinds.count && !VECTOR_PUSH(&stacks->kinds, kind));
    return id;
}

static void push(struct builder *builder, uint32_t frame)
{
    builder->stacks->failed |= !VECTOR_PUSH(&builder->path, frame);
}

static void push_functions(struct builder *builder, struct profile_sample sample)
{
    const struct view *view = &builder->view;
    uint32_t callee = 0;
    FRAMES_FOR_EACH (location, view, sample) {
        struct frame_facts facts = view->frames[location];
        uint32_t *frame = &builder->frames[location];
        if (!*frame)
            *frame = add_frame(builder, facts.kind, profile_string(view->profile, facts.name), 0);
        bool folds = builder->options & STACK_TABLE_FOLDING_UNNAMED && !facts.is_named &&
                     facts.is_in_native_file;
        if (!folds || *frame != callee)
            push(builder, callee = *frame);
    }
    if (!sample.location_count)
        push(builder, add_frame(builder, KIND_NATIVE, "", 0));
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
        push(builder, add_frame(builder, KIND_TYPE, profile_string(view->profile, type), 0));
    push_functions(builder, sample);
    if (process.key || pid)
        push(builder,
             add_frame(builder, KIND_PROCESS, profile_string(view->profile, process.text), pid));
    uint32_t *path = builder->path.items;
    size_t depth = builder->path.count;
    for (size_t i = 0; i < depth / 2; i++) {
        uint32_t frame = path[i];
        path[i] = path[depth - 1 - i];
        path[depth - 1 - i] = frame;
    }
    return intern_add(&builder->stacks->paths, (struct span){(char *)path, depth * sizeof(*path)});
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
    return COMPARE(a->depth, b->depth);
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
        stacks->sorted.items[stacks->sorted.count++] =
            (struct stack_row){(const void *)path.data, path.size / sizeof(uint32_t),
                               &stacks->values.items[(id - 1) * width]};
    }
    if (count > 1)
        qsort_r(stacks->sorted.items, count, sizeof(struct stack_row), compare_stacks, stacks);
    return true;
}
