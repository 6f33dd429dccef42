#include "cli/options/app_prefixes.h"

#include "base/cursor.h"
#include "base/message.h"
#include "profile/profile.h"

bool app_prefixes_read(struct intern *prefixes, const char *text)
{
    struct cursor list = cursor_over(span_from(text));
    do {
        struct cursor item = cursor_over(cursor_until(&list, ','));
        /* People give a path, or a pattern such as Shop.* */
        struct span prefix = span_basename(cursor_line(&item));
        prefix = span_without_suffix(span_without_suffix(prefix, ".*"), "*");
        if (!prefix.size)
            return fail("bad --app '%s': use the start of an assembly's name, such as Shop", text);
        if (!intern_add(prefixes, prefix))
            return fail("out of memory");
        if (intern_count(prefixes) > MAX_APP_PREFIXES)
            return fail("--app has more than %d prefixes, which is the limit", MAX_APP_PREFIXES);
    } while (cursor_left(&list));
    return true;
}
