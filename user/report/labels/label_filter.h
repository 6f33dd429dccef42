/* Chooses samples by their labels, as people type them. */
#pragma once

#include "profile/profile.h"

struct label_condition {
    struct span key, value; /* an empty value asks for samples without the label */
    bool was_met;
    struct intern seen; /* some of the values that the key has had, for messages */
};

/* Conditions on one key are alternatives, and every key must be met. A zeroed one keeps all. */
struct label_filter {
    VECTOR(struct label_condition) conditions;
    struct intern seen_keys;
};

void label_filter_free(struct label_filter *filter);
/* Borrows the texts, without blanks and quotes around them. False when out of memory. */
bool label_filter_add(struct label_filter *filter, struct span key, struct span value);
bool label_filter_keeps(struct label_filter *filter, const struct profile *profile,
                        struct profile_sample sample);
/* Whether a text is nothing but an HTTP method. */
bool label_is_http_method(struct span text);
