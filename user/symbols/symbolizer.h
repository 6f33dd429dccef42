/* Turns addresses into the model's frames, asking each source of names in turn. */
#pragma once

#include "symbols/native/native_names.h"
#include "symbols/process_names.h"

struct programs;

struct symbolizer {
    struct symbol_context context;
    struct programs *programs;
    uint32_t kernel_space;
    struct native_names native;
    struct images images;
};

/* `programs` names the kernel's frames, and may be NULL if there will be none. The modules must
 * have workers. False when out of memory; it may be freed either way. */
bool symbolizer_init(struct symbolizer *symbolizer, const struct symbol_options *options,
                     struct modules *modules, struct model *model, struct programs *programs);
/* The modules must have been freed. */
void symbolizer_free(struct symbolizer *symbolizer);

/* These give 0 when out of memory. query->mapping may be NULL. */
frame_id symbolizer_locate(struct symbolizer *symbolizer, struct process_names *names,
                           struct frame_query *query);
frame_id symbolizer_locate_in_kernel(struct symbolizer *symbolizer, uint64_t address);

/* Has the workers name the frames that were located until now. Those get better as jobs finish. */
void symbolizer_resolve(struct symbolizer *symbolizer);
/* Whether they are still at it. Searches that wait for others count only if one began since a time.
 */
bool symbolizer_is_busy(const struct symbolizer *symbolizer, int64_t since);
/* Whether one of them needs nothing but CPU time of this process. */
bool symbolizer_is_computing(const struct symbolizer *symbolizer);
/* Before the frames are written: gives them what is at hand, and notes what is not. */
void symbolizer_make_do(struct symbolizer *symbolizer);
/* Of the searches that failed. */
void symbolizer_retry_if_due(struct symbolizer *symbolizer);
