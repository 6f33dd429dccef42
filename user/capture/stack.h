/* A sample's labels and frames, as ids of the capture's profile. */
#pragma once

#include "bpf/shared.h"
#include "profile/profile.h"

enum {
    MAX_LABELS = 32,
    MAX_LOCATIONS = MAX_KERNEL_FRAMES + MAX_USER_FRAMES + 1,
};

struct stack {
    size_t label_count, location_count;
    struct profile_label labels[MAX_LABELS];
    uint32_t locations[MAX_LOCATIONS]; /* leaf first */
};

/* An empty text or a zero adds no label. */
void stack_add_text(struct stack *stack, struct profile *profile, const char *key,
                    struct span text);
void stack_add_number(struct stack *stack, struct profile *profile, const char *key,
                      int64_t number);
/* Gives it the label `estimated`, unless it has it. */
void stack_mark_estimated(struct stack *stack, struct profile *profile);
void stack_from_sample(struct stack *stack, struct profile_sample sample);

static inline struct profile_sample stack_sample(const struct stack *stack)
{
    return (struct profile_sample){stack->labels, stack->label_count, stack->locations,
                                   stack->location_count};
}

/* A copy that takes only the room it needs, to be freed with free; NULL when out of memory. */
struct profile_sample *stack_keep(const struct stack *stack);
