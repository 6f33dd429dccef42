/* What harms the services in a profile most, with the guilty lines. It needs only the profile. */
#pragma once

#include "report/screen.h"
#include "report/suspects.h"

enum {
    MAX_FINDINGS = 5,
};

struct finding {
    const struct rule *rule;
    double harm; /* from 0 to 100 */
    struct row_key key;
    struct row_key related; /* a second place; its function is 0 if there is none */
    const char *relation;   /* which introduces that */
    struct buffer claim;    /* the figures, as a part of a sentence */
    struct buffer advice;   /* in place of the rule's, unless it is empty */
    int64_t value;          /* of the rule's sample type; or 0 */
    int64_t from, to;       /* like the profile's start_time; or 0 */
};

/* A zeroed one is empty. */
struct findings {
    VECTOR(struct finding) all; /* the worst first */
    bool failed;                /* out of memory */
};

/* With a sample type's name, only those about its event. */
void findings_find(struct findings *findings, const struct view *view, const char *type);
void findings_free(struct findings *findings);

void findings_add_text(const struct findings *findings, const struct view *view,
                       struct screen *screen);
/* For a terminal, where the top has scrolled away by the end. */
void findings_repeat_first(const struct findings *findings, const struct view *view,
                           struct screen *screen);
/* `findings`, as a member of an object. */
void findings_add_json(const struct findings *findings, const struct view *view,
                       struct buffer *out);
