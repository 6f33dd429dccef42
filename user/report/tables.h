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
    bool drops_trivial;
    bool keeps_row;        /* the next one, however full the screen is */
    struct buffer unseen;  /* a list of what was recorded and never happened */
    struct buffer trivial; /* and of the tables that were too small to show */
    struct buffer json;    /* the tables so far, if the options ask for that */
    struct buffer fields;  /* of the next row there */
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
void tables_add_times(struct tables *tables, int only);
/* How many frames have names, and how many stacks are whole. Returns how many are managed. */
double tables_add_coverage(struct tables *tables);

/* For the tables themselves. */

/* Starts the line "TITLE: TOTAL". `name` is the table's in JSON, and cannot change. */
void tables_start(struct tables *tables, const char *name, const char *title, size_t type,
                  int64_t total);
/* Starts the line "TITLE:". */
void tables_start_plain(struct tables *tables, const char *name, const char *title);
/* Whether a table of this total would only crowd the others. If so, it is listed by its title. */
bool tables_skip_trivial(struct tables *tables, const char *title, size_t type, int64_t total);
void tables_add_unseen(struct tables *tables, const char *subject);
/* What a title says of its rows: ", estimated", or nothing. */
const char *tables_certainty(const struct tables *tables, size_t type,
                             const struct ranking *ranking);
/* These add a field to the next row, in JSON. */
void tables_add_number(struct tables *tables, const char *key, int64_t number);
void tables_add_text(struct tables *tables, const char *key, const char *text);
/* A row that is only in the JSON. */
void tables_add_json_row(struct tables *tables, struct row_key key);
/* A row with its own figures, which gets its names from the key. */
void tables_add_line(struct tables *tables, struct row_key key, struct screen_row line);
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
