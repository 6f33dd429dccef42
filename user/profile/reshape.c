#include "profile/reshape.h"

#include "profile/excerpt.h"
#include "profile/pprof_writer.h"

#include <stdio.h>

#define OTHER_FRAME "[other stacks]"
#define LEAF_KEY "type"

enum {
    SHARE_SCALE = 1 << 30,
};

struct reshaper {
    struct profile *profile;
    const struct shape *shape;
    VECTOR(struct profile_label) labels;
    VECTOR(uint32_t) stack;
    bool failed;
};

static void push_frame(struct reshaper *reshaper, uint32_t location)
{
    reshaper->failed |= !location || !VECTOR_PUSH(&reshaper->stack, location);
}

static void push_label_frame(struct reshaper *reshaper, struct profile_sample sample,
                             const char *key)
{
    struct profile *profile = reshaper->profile;
    struct profile_label label = profile_find_label(profile, sample, key);
    if (!label.key)
        return;
    SCOPED_BUFFER(name);
    if (strcmp(key, LEAF_KEY) != 0)
        buffer_printf(&name, "%s: ", key);
    if (label.text)
        buffer_add_text(&name, profile_string(profile, label.text));
    else
        buffer_printf(&name, "%lld", (long long)label.number);
    push_frame(reshaper, name.failed ? 0 : profile_add_frame(profile, buffer_text(&name)));
}

static bool is_among(const struct label_keys *keys, const char *key)
{
    for (size_t i = 0; i < keys->count; i++)
        if (strcmp(keys->names[i], key) == 0)
            return true;
    return false;
}

enum detail {
    WHOLE_STACK,
    ONLY_LABELS, /* as labels and as frames */
    NO_DETAIL,
};

/* Valid until the next call. */
static struct profile_sample reshape(struct reshaper *reshaper, uint32_t id, enum detail detail)
{
    struct profile *profile = reshaper->profile;
    const struct shape *shape = reshaper->shape;
    struct profile_sample sample = profile_sample(profile, id);
    reshaper->labels.count = reshaper->stack.count = 0;
    if (detail != WHOLE_STACK)
        push_frame(reshaper, profile_add_frame(profile, OTHER_FRAME));
    else if (is_among(&shape->frames, LEAF_KEY))
        push_label_frame(reshaper, sample, LEAF_KEY);
    for (size_t i = 0; detail == WHOLE_STACK && i < sample.location_count; i++)
        push_frame(reshaper, sample.locations[i]);
    for (size_t i = shape->frames.count; detail != NO_DETAIL && i-- > 0;)
        if (strcmp(shape->frames.names[i], LEAF_KEY) != 0)
            push_label_frame(reshaper, sample, shape->frames.names[i]);
    for (size_t i = 0; detail != NO_DETAIL && i < sample.label_count; i++)
        if (!shape->drops_labels ||
            is_among(&shape->labels, profile_string(profile, sample.labels[i].key)))
            reshaper->failed |= !VECTOR_PUSH(&reshaper->labels, sample.labels[i]);
    return (struct profile_sample){reshaper->labels.items, reshaper->labels.count,
                                   reshaper->stack.items, reshaper->stack.count};
}

struct ranked {
    uint64_t lightness;
    uint32_t sample;
};

/* Its largest share of any sample type. */
static uint64_t weight_of(const struct profile *profile, uint32_t id, const int64_t *totals)
{
    double largest = 0;
    for (size_t i = 0; i < profile->type_count; i++) {
        double share = totals[i] ? (double)profile_values(profile, id)[i] / (double)totals[i] : 0;
        largest = share > largest ? share : largest;
    }
    return (uint64_t)(largest * SHARE_SCALE);
}

/* Fills `ranks` by sample, from index 1. Samples that become one have one rank. */
static size_t rank_samples(struct reshaper *reshaper, uint32_t *ranks)
{
    struct profile whole = {0};
    struct excerpt excerpt;
    excerpt_open(&excerpt, NULL, reshaper->profile, &whole);
    uint32_t count = (uint32_t)intern_count(&reshaper->profile->samples);
    for (uint32_t id = 1; id <= count; id++)
        ranks[id] = excerpt_add(&excerpt, id, reshape(reshaper, id, WHOLE_STACK));
    size_t forms = intern_count(&whole.samples);
    struct ranked *order = calloc(forms + 1, sizeof(*order));
    uint32_t *places = calloc(forms + 1, sizeof(*places));
    int64_t totals[MAX_SAMPLE_TYPES];
    bool has_negatives[MAX_SAMPLE_TYPES];
    reshaper->failed |= !excerpt_close(&excerpt) || !order || !places ||
                        !profile_totals(&whole, totals, has_negatives);
    if (order && places && !reshaper->failed) {
        for (uint32_t form = 1; form <= forms; form++)
            order[form - 1] = (struct ranked){SHARE_SCALE - weight_of(&whole, form, totals), form};
        qsort(order, forms, sizeof(*order), compare_first_u64);
        for (uint32_t place = 0; place < forms; place++)
            places[order[place].sample] = place;
        for (uint32_t id = 1; id <= count; id++)
            ranks[id] = places[ranks[id]];
    }
    free(places);
    free(order);
    profile_free(&whole);
    return forms;
}

struct cut {
    const uint32_t *ranks;
    size_t kept, all; /* new forms */
    enum detail rest;
};

static void copy_cut(struct reshaper *reshaper, struct cut cut, struct profile *into)
{
    struct excerpt excerpt;
    excerpt_open(&excerpt, NULL, reshaper->profile, into);
    for (uint32_t id = 1; id <= intern_count(&reshaper->profile->samples); id++)
        excerpt_add(&excerpt, id,
                    reshape(reshaper, id, cut.ranks[id] < cut.kept ? WHOLE_STACK : cut.rest));
    excerpt_add_comments(&excerpt);
    reshaper->failed |= !excerpt_close(&excerpt);
    if (cut.kept == cut.all)
        return;
    char text[160];
    snprintf(text, sizeof(text),
             "the lightest %zu of %zu stacks count as " OTHER_FRAME
             "; raise max_samples and max_size, or ask for a shorter time",
             cut.all - cut.kept, cut.all);
    uint32_t comment = profile_add_text(into, text);
    reshaper->failed |= !comment || !VECTOR_PUSH(&into->comments, comment);
}

/* How many stacks to keep next time; the same number if the profile is within its bounds. */
static size_t stacks_that_fit(struct reshaper *reshaper, const struct profile *copy, size_t kept)
{
    const struct shape *shape = reshaper->shape;
    size_t samples = intern_count(&copy->samples);
    if (shape->max_samples && samples > shape->max_samples) {
        size_t excess = samples - shape->max_samples + kept / 64;
        return excess < kept ? kept - excess : 0;
    }
    SCOPED_BUFFER(plain);
    if (shape->max_size)
        pprof_write_plain(copy, &plain);
    reshaper->failed |= plain.failed;
    return plain.size > shape->max_size ? kept * shape->max_size / plain.size * 7 / 8 : kept;
}

bool profile_reshape(struct profile *profile, const struct shape *shape)
{
    if (!shape->drops_labels && !shape->max_samples && !shape->max_size)
        return true;
    uint32_t *ranks = calloc(intern_count(&profile->samples) + 1, sizeof(*ranks));
    if (!ranks)
        return false;
    struct reshaper reshaper = {.profile = profile, .shape = shape};
    struct cut cut = {.ranks = ranks, .all = rank_samples(&reshaper, ranks), .rest = ONLY_LABELS};
    size_t most = shape->max_samples && shape->max_samples < cut.all ? shape->max_samples : cut.all;
    struct profile copy = {0};
    for (cut.kept = most; !reshaper.failed;) {
        profile_free(&copy);
        copy = (struct profile){0};
        copy_cut(&reshaper, cut, &copy);
        size_t fitting = stacks_that_fit(&reshaper, &copy, cut.kept);
        if (fitting == cut.kept)
            break;
        /* The labels of the rest are not worth most of the stacks. */
        bool is_crowded = cut.rest == ONLY_LABELS && fitting * 2 < cut.kept &&
                          (intern_count(&copy.samples) - cut.kept) * 2 > cut.kept;
        if (is_crowded || (!fitting && cut.rest == ONLY_LABELS))
            cut.rest = NO_DETAIL;
        else
            cut.kept = fitting;
    }
    profile_free(profile);
    *profile = copy;
    free(ranks);
    VECTOR_FREE(&reshaper.labels);
    VECTOR_FREE(&reshaper.stack);
    return !reshaper.failed;
}
