/* Pairs of texts that go on every sample of a process. A zeroed list is empty. */
#pragma once

#include "base/span.h"
#include "base/vector.h"

struct label {
    char *key, *value;
};

struct labels {
    VECTOR(struct label) pairs;
};

enum {
    MAX_GIVEN_LABELS = 12, /* by --label */
};

/* Whether Prometheus and Pyroscope both allow it. */
bool labels_is_key(struct span key);
void labels_free(struct labels *labels);
/* Copies both, and replaces an earlier value. An empty one is left out. False when out of memory.
 */
bool labels_set(struct labels *labels, struct span key, struct span value);
bool labels_set_all(struct labels *labels, const struct labels *others);
/* Empty if the key is absent. */
const char *labels_get(const struct labels *labels, const char *key);
