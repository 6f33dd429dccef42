/* What was lost, estimated or unsupported in a capture. Each note ends in its code, in brackets. */
#pragma once

#include "base/intern.h"

/* The texts may change, but a code does not. docs/reference/notes.md explains each. */
#define NOTE_CODES(X)                                                                              \
    X(NOTE_AWAITS_COST, "awaits-cost")                                                             \
    X(NOTE_AWAITS_MISSING, "awaits-missing")                                                       \
    X(NOTE_AWAITS_PARTIAL, "awaits-partial")                                                       \
    X(NOTE_CGROUP_GONE, "cgroup-gone")                                                             \
    X(NOTE_COUNTS_UNREAD, "counts-unread")                                                         \
    X(NOTE_CPU_ONLINE, "cpu-online")                                                               \
    X(NOTE_EMPTY_SCOPE, "empty-scope")                                                             \
    X(NOTE_ESTIMATED, "estimated")                                                                 \
    X(NOTE_ESTIMATED_LATE, "estimated-late")                                                       \
    X(NOTE_EVENTS_LIMITED, "events-limited")                                                       \
    X(NOTE_EVENTS_MISSING, "events-missing")                                                       \
    X(NOTE_FILE_CHANGED, "file-changed")                                                           \
    X(NOTE_FILE_QUOTA, "file-quota")                                                               \
    X(NOTE_FILE_REFUSED, "file-refused")                                                           \
    X(NOTE_HEAP_APPROXIMATE, "heap-approximate")                                                   \
    X(NOTE_HEAP_MISSING, "heap-missing")                                                           \
    X(NOTE_HOLDERS_MISSING, "holders-missing")                                                     \
    X(NOTE_IMAGE_UNNAMED, "image-unnamed")                                                         \
    X(NOTE_JIT_LOG_BEHIND, "jit-log-behind")                                                       \
    X(NOTE_JIT_LOG_SHRANK, "jit-log-shrank")                                                       \
    X(NOTE_JIT_LOG_SKIPPED, "jit-log-skipped")                                                     \
    X(NOTE_JIT_UNNAMED, "jit-unnamed")                                                             \
    X(NOTE_LATE_START, "late-start")                                                               \
    X(NOTE_LIVE_LOST, "live-lost")                                                                 \
    X(NOTE_LOSS, "loss")                                                                           \
    X(NOTE_MANY_TRUNCATED, "many-truncated")                                                       \
    X(NOTE_MANY_UNNAMED, "many-unnamed")                                                           \
    X(NOTE_NAMES_LATE, "names-late")                                                               \
    X(NOTE_NATIVE_UNNAMED, "native-unnamed")                                                       \
    X(NOTE_NO_ACCESS, "no-access")                                                                 \
    X(NOTE_NO_ANSWER, "no-answer")                                                                 \
    X(NOTE_NO_LINES, "no-lines")                                                                   \
    X(NOTE_NO_TRIGGER, "no-trigger")                                                               \
    X(NOTE_NOT_TRACED, "not-traced")                                                               \
    X(NOTE_NOTES_DROPPED, "notes-dropped")                                                         \
    X(NOTE_OPEN_FILES, "open-files")                                                               \
    X(NOTE_OUT_OF_MEMORY, "out-of-memory")                                                         \
    X(NOTE_PARSER_FAILED, "parser-failed")                                                         \
    X(NOTE_PHYSICAL_STACKS, "physical-stacks")                                                     \
    X(NOTE_POOL_UNREAD, "pool-unread")                                                             \
    X(NOTE_PROBES_MOVED, "probes-moved")                                                           \
    X(NOTE_SESSION_OPEN, "session-open")                                                           \
    X(NOTE_SYMBOL_CACHE, "symbol-cache")                                                           \
    X(NOTE_SYMBOL_NAMES, "symbol-names")                                                           \
    X(NOTE_SYMBOL_SERVER, "symbol-server")                                                         \
    X(NOTE_TIME_COARSE, "time-coarse")                                                             \
    X(NOTE_TOO_MANY_PROCESSES, "too-many-processes")                                               \
    X(NOTE_UNKNOWN_TYPES, "unknown-types")                                                         \
    X(NOTE_UNWIND_TABLES_FULL, "unwind-tables-full")

enum note_code {
#define X(id, code) id,
    NOTE_CODES(X)
#undef X
};

/* Each distinct note is kept once. A zeroed one is empty. */
struct notes {
    struct intern lines;
    struct id_map counts; /* by pid, or else by code */
    size_t dropped;
};

/* Neither one process nor one kind of note can crowd out the others. A pid of 0 is none. */
__attribute__((format(printf, 4, 5))) void note_for(struct notes *notes, enum note_code code,
                                                    int pid, const char *format, ...);
#define note(notes, code, ...) note_for(notes, code, 0, __VA_ARGS__)
/* Adds the notes of a worker, and leaves those empty. */
void notes_move(struct notes *to, struct notes *from);
/* Adds a note that counts the dropped ones, if there are any. */
void notes_count_dropped(struct notes *notes);
/* Leaves it empty. */
void notes_free(struct notes *notes);
