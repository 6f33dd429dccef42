#include "serve/history.h"

#include "profile/merge.h"
#include "profile/pprof_reader.h"
#include "profile/pprof_writer.h"

enum {
    MAX_HISTORY_SIZE = 64 << 20,
};

void history_free(struct history *history)
{
    history_forget(history, INT64_MAX);
    VECTOR_FREE(&history->slices);
}

void history_add(struct history *history, const struct profile *slice, int64_t ended_at)
{
    SCOPED_BUFFER(roomy);
    struct history_slice kept = {.ended_at = (uint64_t)ended_at};
    pprof_write(slice, &roomy);
    buffer_add(&kept.pprof, buffer_span(&roomy));
    history->last_end = ended_at;
    if (!roomy.failed && !kept.pprof.failed && VECTOR_PUSH(&history->slices, kept)) {
        history->size += kept.pprof.capacity;
        return;
    }
    /* What is kept must have no hole. */
    buffer_free(&kept.pprof);
    history_forget(history, ended_at);
    history->forgotten_until = ended_at;
}

void history_forget(struct history *history, int64_t until)
{
    size_t count = 0;
    VECTOR_FOR_EACH (slice, &history->slices) {
        if ((int64_t)slice->ended_at > until && history->size <= MAX_HISTORY_SIZE)
            break;
        history->forgotten_until = (int64_t)slice->ended_at;
        history->size -= slice->pprof.capacity;
        buffer_free(&slice->pprof);
        count++;
    }
    history->slices.count -= count;
    for (size_t i = 0; count && i < history->slices.count; i++)
        history->slices.items[i] = history->slices.items[i + count];
}

bool history_merge(const struct history *history, int64_t since, struct profile *into)
{
    bool is_whole = true;
    VECTOR_FOR_EACH (slice, &history->slices) {
        if ((int64_t)slice->ended_at <= since)
            continue;
        struct profile profile = {0};
        is_whole = is_whole && !pprof_read(buffer_span(&slice->pprof), &profile) &&
                   profile_merge(into, &profile);
        profile_free(&profile);
    }
    if (!history->forgotten_until || since >= history->forgotten_until)
        return is_whole;
    uint32_t comment = profile_add_text(
        into, "the start of this time is missing: dotprof keeps the past only for the time of "
              "--history, and in at most 64 MiB; use --output-dir or --push to keep more");
    return is_whole && comment && VECTOR_PUSH(&into->comments, comment);
}
