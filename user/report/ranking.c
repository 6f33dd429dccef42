#include "report/ranking.h"

void ranking_free(struct ranking *ranking)
{
    intern_free(&ranking->keys);
    VECTOR_FREE(&ranking->rows);
}

struct ranked_row *ranking_add(struct ranking *ranking, struct row_key key, int64_t value)
{
    uint32_t id = VECTOR_RESERVE(&ranking->rows, 1) ? intern_add(&ranking->keys, SPAN_OF(key)) : 0;
    if (!id) {
        ranking->failed = true;
        return &ranking->discarded;
    }
    if (id > ranking->rows.count)
        ranking->rows.items[ranking->rows.count++] = (struct ranked_row){.key = key, .arrival = id};
    ranking->rows.items[id - 1].value += value;
    return &ranking->rows.items[id - 1];
}

struct ranked_row ranking_find(const struct ranking *ranking, struct row_key key)
{
    uint32_t id = intern_find(&ranking->keys, SPAN_OF(key));
    return id ? ranking->rows.items[id - 1] : (struct ranked_row){0};
}

bool ranking_is_estimated(const struct ranking *ranking)
{
    VECTOR_FOR_EACH (row, &ranking->rows)
        if (row->is_estimated)
            return true;
    return false;
}

static int compare_rows(const void *left, const void *right)
{
    const struct ranked_row *a = left, *b = right;
    if (a->key.tier != b->key.tier)
        return COMPARE(a->key.tier, b->key.tier);
    if (llabs(a->value) != llabs(b->value))
        return COMPARE(llabs(b->value), llabs(a->value));
    return a->parts[0] != b->parts[0] ? COMPARE(b->parts[0], a->parts[0])
                                      : COMPARE(a->arrival, b->arrival);
}

void ranking_sort(struct ranking *ranking)
{
    VECTOR_SORT(&ranking->rows, compare_rows);
}
