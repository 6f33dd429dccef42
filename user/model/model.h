/*
 * The frames, stacks and labels of a capture. Each is stored once, and outlives any profile. An id
 * is valid until the next sweep, or for as long as it is held. An id of 0 means that memory ran
 * out, except that the empty text is 0.
 */
#pragma once

#include "model/pool.h"

typedef uint32_t text_id, frame_id, stack_id, labels_id;

struct frame {
    uint64_t address; /* 0 for a named frame that is in no ELF file */
    text_id file, build_id, name, system_name, source;
    uint32_t line : 31;
    uint32_t is_at_call : 1; /* its statement makes one in IL, which may have been inlined */
    frame_id inlined_into;   /* the frame of the call, or 0 */
    uint32_t space;          /* tells apart the files of frames that get their names later; or 0 */
};

enum {
    MAX_LABELS = 32,
};

/* Each has a text or a number. */
struct sample_labels {
    size_t count;
    struct sample_label {
        text_id key, text;
        int64_t number;
    } items[MAX_LABELS];
};

/* Where something happened. A zeroed one is nowhere. */
struct trace {
    stack_id stack;
    labels_id labels;
};

/* A zeroed one is empty. */
struct model {
    struct pool texts, frames, stacks, labels;
    struct id_map by_address;
    uint32_t last_space;
    uint32_t spellings; /* the space of names that were respelled */
    size_t most_names;  /* before they are swept; or 0 */
    uint64_t dropped;   /* samples for which there was no memory */
};

void model_free(struct model *model);

text_id model_add_text(struct model *model, struct span text);
struct span model_text(const struct model *model, text_id id);

frame_id model_add_frame(struct model *model, struct frame frame);
/* From now on the first frame reads as the second, also in the stacks that have it already. If the
 * second is 0, it stays as it is. */
void model_name_frame(struct model *model, frame_id unnamed, frame_id named);
bool model_frame_was_named(const struct model *model, frame_id id);
struct frame model_frame(const struct model *model, frame_id id);

/* What is asked of each frame of each sample. A trait has one function that decides it. */
enum frame_trait {
    TRAIT_MANAGED,
    TRAIT_APPLICATION,
    TRAIT_INVOKER,
    TRAIT_ASYNC_MARK, /* it may tell where a stack's async callers begin */
    TRAIT_PLUMBING,
};

typedef bool frame_test(struct span name, struct span file);
/* Remembers the answer. */
bool model_frame_has(const struct model *model, frame_id id, enum frame_trait trait,
                     frame_test *decide);

/*
 * A cache of frames by address, which a sweep may empty. A space is a file, an image or a process.
 * Its owner keeps its number, which starts as 0.
 */
frame_id model_recall(const struct model *model, uint32_t space, uint64_t address);
void model_remember(struct model *model, uint32_t *space, uint64_t address, frame_id frame);
void model_forget_addresses(struct model *model);
/* Gives a space its number, if it has none. 0 once all numbers have been used. */
uint32_t model_space(struct model *model, uint32_t *space);

stack_id model_add_stack(struct model *model, const frame_id *leaf_first, size_t count);
const frame_id *model_stack(const struct model *model, stack_id id, size_t *count);

/* An empty text or a zero adds no label, and neither does a key that is there already. */
void model_label_text(struct model *model, struct sample_labels *labels, const char *key,
                      struct span text);
void model_label_number(struct model *model, struct sample_labels *labels, const char *key,
                        int64_t number);
/* Its text; empty if there is none. */
struct span model_find_label(const struct model *model, const struct sample_labels *labels,
                             const char *key);
labels_id model_add_labels(struct model *model, const struct sample_labels *labels);
void model_labels(const struct model *model, labels_id id, struct sample_labels *labels);

/* Each hold needs a release. These ignore ids of 0. */
void model_hold(struct model *model, struct trace trace);
void model_release(struct model *model, struct trace trace);
void model_hold_frame(struct model *model, frame_id id);
void model_release_frame(struct model *model, frame_id id);

/* Frees the stacks and labels that are not held; and the frames too, once there are many. */
void model_sweep(struct model *model);
/* The same for stacks and labels alone: frames and texts keep their ids. */
void model_sweep_traces(struct model *model);

static inline bool trace_is_whole(struct trace trace)
{
    return trace.stack && trace.labels;
}
