#include "cli/options/environment.h"

#include "base/buffer.h"
#include "base/cursor.h"

#include <ctype.h>
#include <unistd.h>

#define PREFIX "DOTPROF_"

static bool is_one_of(struct span word, const char *words)
{
    for (struct cursor cursor = cursor_over(span_from(words)); cursor_left(&cursor);)
        if (span_equals_in_any_case(cursor_word(&cursor), word))
            return true;
    return false;
}

static void add_variable_name(struct buffer *out, const struct option_spec *option)
{
    buffer_add_text(out, PREFIX);
    for (const char *letter = option->name; *letter; letter++)
        buffer_add_byte(out, *letter == '-' ? '_' : toupper((unsigned char)*letter));
}

static bool read_value(const struct option_spec *option, const char *value, void *target,
                       struct intern *texts)
{
    if (!option->value && is_one_of(span_from(value), "1 true yes"))
        return option->read(NULL, target);
    if (!option->value)
        return is_one_of(span_from(value), "0 false no") ||
               fail("bad --%s '%s': use true or false", option->name, value);
    /* A variable cannot be repeated as these options can. */
    if (!is_one_of(span_from(option->name), "comm cgroup container label symbol-path"))
        return option->read(value, target);
    for (struct cursor items = cursor_over(span_from(value)); cursor_left(&items);) {
        struct cursor item = cursor_over(cursor_until(&items, ','));
        const char *text = intern_text(texts, cursor_line(&item));
        if (!text)
            return fail("out of memory");
        if (text[0] && !option->read(text, target))
            return false;
    }
    return true;
}

/* Kubernetes sets DOTPROF_PORT and DOTPROF_SERVICE_HOST where there is a service named dotprof. */
static void warn_of_strangers(const struct intern *known)
{
    for (char **variable = environ; *variable; variable++) {
        struct span name = span_head(span_from(*variable), strcspn(*variable, "="));
        if (span_starts_with(name, PREFIX) && !intern_find(known, name) &&
            !span_is(name, PREFIX "DEBUG") && !span_contains(name, "_PORT") &&
            !span_ends_with(name, "_SERVICE_HOST"))
            say("ignoring %.*s: there is no such option", SPAN_ARGS(name));
    }
}

bool environment_read(const struct command_spec *command, uint64_t given, void *options,
                      struct intern *texts)
{
    size_t index = 0;
    OPTIONS_FOR_EACH (option, group, command) {
        SCOPED_BUFFER(name);
        add_variable_name(&name, option);
        if (name.failed || !intern_add(texts, buffer_span(&name)))
            return fail("out of memory");
        const char *value = given >> index++ & 1 ? NULL : getenv(buffer_text(&name));
        if (value && value[0] && !read_value(option, value, (char *)options + group->offset, texts))
            return fail("that value came from %s", buffer_text(&name));
    }
    warn_of_strangers(texts);
    return true;
}
