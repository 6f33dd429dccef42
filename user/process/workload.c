#include "process/workload.h"

/* Kubernetes makes names from these, so that they spell no words. */
#define RANDOM_CHARACTERS "bcdfghjklmnpqrstvwxz2456789"
#define HASH_CHARACTERS "456789bcdf"
#define DIGITS "0123456789"

enum {
    RANDOM_SIZE = 5,
    SHORTEST_HASH = 6,
    LONGEST_HASH = 10,
    MINUTES_SIZE = 8,  /* since 1970, at which a CronJob was due */
    LONGEST_NAME = 63, /* what comes before the random part is cut to fit */
};

static bool consists_of(struct span text, const char *characters)
{
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr(characters, text.data[i]))
            return false;
    return true;
}

/* Drops the last dash and what follows it, if that is as described. */
static bool drop_part(struct span *name, const char *characters, size_t least, size_t most)
{
    size_t dash = span_find_last(*name, '-');
    struct span part = span_after(*name, dash + 1);
    bool fits = dash > 0 && dash < name->size && part.size >= least && part.size <= most &&
                consists_of(part, characters);
    if (fits)
        *name = span_head(*name, dash);
    return fits;
}

struct span workload_of(struct span pod)
{
    struct span name = pod;
    if (drop_part(&name, RANDOM_CHARACTERS, RANDOM_SIZE, RANDOM_SIZE)) {
        if (!drop_part(&name, HASH_CHARACTERS, SHORTEST_HASH, LONGEST_HASH))
            drop_part(&name, DIGITS, MINUTES_SIZE, MINUTES_SIZE);
    } else if (!drop_part(&name, DIGITS, 1, RANDOM_SIZE) && pod.size == LONGEST_NAME &&
               consists_of(span_after(pod, LONGEST_NAME - RANDOM_SIZE), RANDOM_CHARACTERS)) {
        name = span_head(pod, LONGEST_NAME - RANDOM_SIZE);
        if (!drop_part(&name, HASH_CHARACTERS, 1, LONGEST_HASH))
            drop_part(&name, DIGITS, 1, MINUTES_SIZE);
    }
    return name;
}
