#include "report/diff/generated_names.h"

#include <ctype.h>

static bool is_numbered(struct span before, bool is_dynamic)
{
    static const char *const stems[] = {
        "lambda_method", "[lambda ", "__DisplayClass",  "__AnonymousType", "__AnonymousDelegate",
        ">d__",          ">b__",     "generatedProxy_", "ObjectProxy_"};
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (span_ends_with(before, stems[i]))
            return true;
    return is_dynamic && span_ends_with(before, "Regex");
}

void generated_name_add_plain(struct buffer *out, struct span name)
{
    bool is_dynamic = span_ends_with(name, " [dynamic]");
    for (size_t at = 0; at < name.size;) {
        if (!isdigit((unsigned char)name.data[at]) ||
            !is_numbered(span_head(name, at), is_dynamic)) {
            buffer_add_byte(out, name.data[at++]);
            continue;
        }
        if (name.data[at - 1] == ' ')
            buffer_truncate(out, out->size ? out->size - 1 : 0);
        /* As in __DisplayClass5_0. */
        while (at < name.size && (isdigit((unsigned char)name.data[at]) ||
                                  (name.data[at] == '_' && at + 1 < name.size &&
                                   isdigit((unsigned char)name.data[at + 1]))))
            at++;
    }
}
