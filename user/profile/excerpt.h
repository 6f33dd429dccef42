/* One event's part of a profile. Scrapers and stores take each event apart from the others. */
#pragma once

#include "profile/copier.h"

enum {
    MAX_VIEW_TYPES = 5,
};

struct view {
    const char *event;                 /* as --events has it */
    const char *path;                  /* after /debug/pprof/ */
    const char *store_name;            /* Pyroscope's __name__ */
    const char *period_name;           /* as Go's profiles have it; NULL for the first type's */
    const char *types[MAX_VIEW_TYPES]; /* the default first */
};

/* Up to a zeroed one. */
extern const struct view views[];

bool view_is_in(const struct view *view, const struct profile *profile);

/* Copies chosen samples into an empty profile, with only a view's values. */
struct excerpt {
    struct profile_copier copier;
    int columns[MAX_VIEW_TYPES];
};

void excerpt_open(struct excerpt *excerpt, const struct view *view, const struct profile *from,
                  struct profile *into);
/* Adds the values of sample `id`, unless all are zero, under the labels and stack of `shape`. */
void excerpt_add(struct excerpt *excerpt, uint32_t id, struct profile_sample shape);
/* False if memory ran out. */
bool excerpt_close(struct excerpt *excerpt);

/* All of a view's samples, and the comments. False when out of memory. */
bool view_extract(const struct view *view, const struct profile *from, struct profile *into);

/* A sample's value of a type that profile_find_type gave; 0 if there is no such type. */
static inline int64_t value_at(const struct profile *profile, uint32_t sample, int column)
{
    return column < 0 ? 0 : profile_values(profile, sample)[column];
}
