#include "capture/stack.h"

static void add_label(struct stack *stack, struct profile *profile, const char *key,
                      struct profile_label label)
{
    if ((label.text || label.number) && stack->label_count < MAX_LABELS &&
        (label.key = profile_add_text(profile, key)))
        stack->labels[stack->label_count++] = label;
}

void stack_add_text(struct stack *stack, struct profile *profile, const char *key, struct span text)
{
    add_label(stack, profile, key,
              (struct profile_label){.text = profile_add_string(profile, text)});
}

void stack_add_number(struct stack *stack, struct profile *profile, const char *key, int64_t number)
{
    add_label(stack, profile, key, (struct profile_label){.number = number});
}

void stack_mark_estimated(struct stack *stack, struct profile *profile)
{
    if (!profile_find_label(profile, stack_sample(stack), "estimated").key)
        stack_add_text(stack, profile, "estimated", span_from("true"));
}

void stack_from_sample(struct stack *stack, struct profile_sample sample)
{
    stack->label_count = sample.label_count;
    stack->location_count = sample.location_count;
    memcpy(stack->labels, sample.labels, sample.label_count * sizeof(*sample.labels));
    memcpy(stack->locations, sample.locations, sample.location_count * sizeof(*sample.locations));
}

struct profile_sample *stack_keep(const struct stack *stack)
{
    size_t labels_size = stack->label_count * sizeof(*stack->labels);
    size_t locations_size = stack->location_count * sizeof(*stack->locations);
    struct profile_sample *kept = malloc(sizeof(*kept) + labels_size + locations_size);
    if (!kept)
        return NULL;
    char *room = (char *)(kept + 1);
    *kept = stack_sample(stack);
    kept->labels = memcpy(room, stack->labels, labels_size);
    kept->locations = memcpy(room + labels_size, stack->locations, locations_size);
    return kept;
}
