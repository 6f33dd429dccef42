/* The tables of the summary. `type` is the index of a sample type. */
#pragma once

#include "report/quantity.h"
#include "report/ranking.h"
#include "report/screen.h"
#include "report/view.h"

enum {
    USUAL_ROWS = 5,
};

struct tables {
    struct view view;
    struct screen screen;
    bool is_shown[MAX_SAMPLE_TYPES];
    bool has_vitals;
    struct buffer unseen; /* a list of what was recorded and never happened */
};

/* By process, each split into managed, GC, JIT, native and kernel. */
void tables_add_processes(struct tables *tables, size_t type);
/* By function: its own share, if `has_self`, and its share with all that it calls. */
void tables_add_functions(struct tables *tables, size_t type, const char *title, bool has_self);
/* GCs, pauses, allocations, exceptions and waits: all, or those of one type unless it is -1. */
void tables_add_events(struct tables *tables, int only);
void tables_add_pauses(struct tables *tables, size_t type);
/* By first throw. False, having added nothing, if no exception is labelled as rethrown. */
bool tables_add_exception_origins(struct tables *tables, size_t type);
/* Of the time off the CPU. False, having added nothing, unless all of it has the label `wait`. */
bool tables_add_waits(struct tables *tables, size_t type);
/* With their holders. False, having added nothing, if the profile has no type for those. */
bool tables_add_locks(struct tables *tables, size_t type);
/* These add nothing to a profile that has no sign of their subject. */
void tables_add_vitals(struct tables *tables);
void tables_add_memory(struct tables *tables);
void tables_add_throwing_time(struct tables *tables);
void tables_add_compilations(struct tables *tables, size_t type);
void tables_add_awaits(struct tables *tables, int only);
void tables_add_levels(struct tables *tables, int only);
void tables_add_endpoints(struct tables *tables, int only);
void tables_add_inlining_hints(struct tables *tables, size_t type);
/* How many frames have names, and how many stacks are whole. */
void tables_add_coverage(struct tables *tables);

/* For the tables themselves. */

bool sample_is_in_jit(const struct view *view, struct profile_sample sample);
struct row_key process_key(const struct view *view, struct profile_sample sample);
/* Sets the function, and its file and line if they are known. */
void row_key_set_line(struct row_key *key, const struct profile *profile, uint32_t location);
/* Its file and line, and its endpoint, each after a gap. */
void row_key_add_place(struct row_key key, const struct profile *profile, struct buffer *out);
/* Starts the line "TITLE: TOTAL". */
void tables_start(struct tables *tables, const char *title, size_t type, int64_t total);
/*
 * A row that starts with its value and its share; `columns` follow those. `weight` says how much
 * its share matters: at 1 or more, a large share stands out and is never left out.
 */
void tables_add_row(struct tables *tables, const struct ranked_row *row, size_t type, int64_t total,
                    const char *columns, double weight);
/* Starts the line "TITLE: PROCESS". */
void tables_start_vitals(struct tables *tables, enum ink ink, const char *title,
                         const struct process_vitals *vitals);
typedef void vitals_writer(struct tables *tables, const struct process_vitals *vitals,
                           const struct ranked_row *row);
/* For the largest rows, whose first part is the index of their vitals. It frees the ranking. */
void tables_add_vitals_lines(struct tables *tables, struct ranking *ranking, vitals_writer *write);
/* Takes note of a failure, and frees the ranking. */
void tables_end(struct tables *tables, struct ranking *ranking);
