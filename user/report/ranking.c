#include "report/ranking.h"

void ranking_free(struct ranking *ranking)
{
    intern_free(&ranking->texts);
    VECTOR_FREE(&ranking->rows);
}

void ranking_add(struct ranking *ranking, struct span text, int64_t value)
{
    uint32_t id = VECTOR_RESERVE(&ranking->rows, 1) ? intern_add(&ranking->texts, text) : 0;
    if (!id) {
        ranking->failed = true;
        return;
    }
    if (id > ranking->rows.count)
        ranking->rows.items[ranking->rows.count++] =
            (struct ranked_row){0, intern_get(&ranking->texts, id).data};
    ranking->rows.items[id - 1].value += value;
    ranking->total += value;
}

static int compare_rows(const void *left, const void *right)
{
    const struct ranked_row *a = left, *b = right;
    return a->value != b->value ? COMPARE(b->value, a->value) : strcmp(a->text, b->text);
}

void ranking_sort(struct ranking *ranking)
{
    VECTOR_SORT(&ranking->rows, compare_rows);
}
