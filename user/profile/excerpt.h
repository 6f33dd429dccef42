/* One event's part of a profile. Scrapers and stores take each event apart from the others,
 * and it has no timeline, which would only multiply their samples. */
#pragma once

#include "model/event_table.h"
#include "profile/copier.h"

bool event_is_in(const struct event_info *event, const struct profile *profile);

/* Copies chosen samples into an empty profile, with one event's values; with all for NULL. */
struct excerpt {
    struct profile_copier copier;
    int columns[VALUE_COUNT];
};

void excerpt_open(struct excerpt *excerpt, const struct event_info *event,
                  const struct profile *from, struct profile *into);
/* Adds the values of sample `id` under the labels and stack of `shape`, and returns the id of that;
 * or 0 if all are zero. */
uint32_t excerpt_add(struct excerpt *excerpt, uint32_t id, struct profile_sample shape);
void excerpt_add_comments(struct excerpt *excerpt);
/* False if memory ran out. */
bool excerpt_close(struct excerpt *excerpt);

/* All of an event's samples, and the comments. False when out of memory. */
bool event_extract(const struct event_info *event, const struct profile *from,
                   struct profile *into);

/* A sample's value of a type that profile_find_type gave; 0 if there is no such type. */
static inline int64_t value_at(const struct profile *profile, uint32_t sample, int column)
{
    return column < 0 ? 0 : profile_values(profile, sample)[column];
}
