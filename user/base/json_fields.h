/* The members of a JSON object. */
#pragma once

#include "base/json.h"

static inline void json_add_key(struct buffer *out, const char *key)
{
    json_separate(out);
    json_add_string(out, span_from(key));
    buffer_add_byte(out, ':');
}

/* A text that is NULL or empty is left out. */
static inline void json_add_text_field(struct buffer *out, const char *key, const char *text)
{
    if (!text || !text[0])
        return;
    json_add_key(out, key);
    json_add_string(out, span_from(text));
}

/* A number that is not above 0 is left out. */
static inline void json_add_number_field(struct buffer *out, const char *key, int64_t number)
{
    if (number <= 0)
        return;
    json_add_key(out, key);
    json_add_integer(out, (uint64_t)number);
}

static inline void json_add_signed_field(struct buffer *out, const char *key, int64_t number)
{
    json_add_key(out, key);
    buffer_printf(out, "%lld", (long long)number);
}

static inline void json_add_flag_field(struct buffer *out, const char *key, bool flag)
{
    json_add_key(out, key);
    buffer_add_text(out, flag ? "true" : "false");
}
