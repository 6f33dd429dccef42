/* A borrowed run of bytes or text, not NUL-terminated. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

struct span {
    const char *data;
    size_t size;
};

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define SPAN_OF(object) ((struct span){(const char *)&(object), sizeof(object)})
/* The arguments of "%.*s". */
#define SPAN_ARGS(span) (int)(span).size, (span).data ? (span).data : ""

static inline struct span span_from(const char *text)
{
    return (struct span){text, strlen(text)};
}

/* At most the first size bytes. */
static inline struct span span_head(struct span span, size_t size)
{
    return (struct span){span.data, size < span.size ? size : span.size};
}

/* What follows the first offset bytes, if anything. */
static inline struct span span_after(struct span span, size_t offset)
{
    return offset < span.size ? (struct span){span.data + offset, span.size - offset}
                              : (struct span){"", 0};
}

static inline bool span_equals(struct span a, struct span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool span_equals_in_any_case(struct span a, struct span b)
{
    return a.size == b.size && (a.size == 0 || strncasecmp(a.data, b.data, a.size) == 0);
}

static inline bool span_is(struct span span, const char *text)
{
    return span_equals(span, span_from(text));
}

static inline bool span_starts_with(struct span span, const char *prefix)
{
    return span_is(span_head(span, strlen(prefix)), prefix);
}

static inline bool span_ends_with(struct span span, const char *suffix)
{
    size_t size = strlen(suffix);
    return span.size >= size && span_is(span_after(span, span.size - size), suffix);
}

static inline struct span span_without_suffix(struct span span, const char *suffix)
{
    return span_ends_with(span, suffix) ? span_head(span, span.size - strlen(suffix)) : span;
}

/* The offset of the first match, or span.size. */
static inline size_t span_find(struct span span, const char *text)
{
    const char *found = span.size ? memmem(span.data, span.size, text, strlen(text)) : NULL;
    return found ? (size_t)(found - span.data) : span.size;
}

static inline bool span_contains(struct span span, const char *text)
{
    return span_find(span, text) < span.size;
}

/* The offset of the last match, or span.size. */
static inline size_t span_find_last(struct span span, char byte)
{
    const char *found = span.size ? memrchr(span.data, byte, span.size) : NULL;
    return found ? (size_t)(found - span.data) : span.size;
}

static inline struct span span_basename(struct span path)
{
    size_t slash = span_find_last(path, '/');
    return slash < path.size ? span_after(path, slash + 1) : path;
}

/* With its closing slash. */
static inline struct span span_directory(struct span path)
{
    return span_head(path, path.size - span_basename(path).size);
}
