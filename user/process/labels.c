#include "process/labels.h"

#include <ctype.h>

bool labels_is_key(struct span key)
{
    for (size_t i = 0; i < key.size; i++)
        if (!isalpha((unsigned char)key.data[i]) &&
            (i == 0 || (!isdigit((unsigned char)key.data[i]) && key.data[i] != '_')))
            return false;
    return key.size > 0;
}

void labels_free(struct labels *labels)
{
    VECTOR_FOR_EACH (pair, &labels->pairs) {
        free(pair->key);
        free(pair->value);
    }
    VECTOR_FREE(&labels->pairs);
}

static struct label *find(const struct labels *labels, struct span key)
{
    VECTOR_FOR_EACH (pair, &labels->pairs)
        if (span_is(key, pair->key))
            return pair;
    return NULL;
}

bool labels_set(struct labels *labels, struct span key, struct span value)
{
    if (!value.size)
        return true;
    struct label *known = find(labels, key);
    struct label pair = {strndup(key.data, key.size), strndup(value.data, value.size)};
    if (!pair.key || !pair.value || (!known && !VECTOR_PUSH(&labels->pairs, pair))) {
        free(pair.key);
        free(pair.value);
        return false;
    }
    if (known) {
        free(known->key);
        free(known->value);
        *known = pair;
    }
    return true;
}

bool labels_set_all(struct labels *labels, const struct labels *others)
{
    VECTOR_FOR_EACH (pair, &others->pairs)
        if (!labels_set(labels, span_from(pair->key), span_from(pair->value)))
            return false;
    return true;
}

const char *labels_get(const struct labels *labels, const char *key)
{
    const struct label *pair = find(labels, span_from(key));
    return pair ? pair->value : "";
}
