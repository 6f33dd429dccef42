#include "model/vitals.h"

const char *const vital_names[VITAL_COUNT] = {
#define X(id, name, rule) name,
    VITAL_TABLE(X)
#undef X
};

static const enum vital_rule rules[VITAL_COUNT] = {
#define X(id, name, rule) RULE_##rule,
    VITAL_TABLE(X)
#undef X
};

#define X(unused, id, name, title) {name, title},
const struct memory_words memory_parts[MEMORY_PART_COUNT] = {MEMORY_PARTS(X, )};
const struct memory_words generation_words[GENERATION_COUNT + 1] = {
    GENERATIONS(X, ){"frozen", "frozen"}};
#undef X

void vitals_add(struct vitals *vitals, enum vital_id id, int64_t value)
{
    int64_t *figure = &vitals->of[id];
    if (value < 0)
        return;
    if (!vitals_have(vitals, id) || rules[id] == RULE_LAST ||
        (rules[id] == RULE_MOST && value > *figure))
        *figure = value;
    else if (rules[id] == RULE_SUM && __builtin_add_overflow(*figure, value, figure))
        *figure = INT64_MAX;
    vitals->known |= UINT64_C(1) << id;
}

void vitals_merge(struct vitals *vitals, const struct vitals *later)
{
    for (int id = 0; id < VITAL_COUNT; id++)
        if (vitals_have(later, id))
            vitals_add(vitals, id, later->of[id]);
}

void vitals_add_level(struct vitals *vitals, enum vital_id id, int64_t value)
{
    vitals_add(vitals, id - 1, value);
    vitals_add(vitals, id, value);
}

int64_t vitals_growth(const struct vitals *vitals, enum vital_id id)
{
    return vitals_have(vitals, id) && vitals_have(vitals, id - 1)
               ? vitals->of[id] - vitals->of[id - 1]
               : 0;
}
