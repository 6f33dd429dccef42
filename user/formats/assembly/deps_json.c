#include "formats/assembly/deps_json.h"

#include "base/cursor.h"

#include <jansson.h>

static void read_library(const json_t *assets, const char *type, deps_json_visitor *visit,
                         void *context)
{
    static const char *const groups[] = {"runtime", "runtimeTargets", "native"};
    bool is_project = strcmp(type, "project") == 0;
    if (!is_project && strcmp(type, "package") != 0 && strcmp(type, "runtimepack") != 0)
        return;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        json_t *files = json_object_get(assets, groups[i]);
        for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at)) {
            struct span file = span_basename(span_from(json_object_iter_key(at)));
            if (span_ends_with(file, ".dll"))
                visit(context, file, is_project);
        }
    }
}

bool deps_json_read(struct span bytes, deps_json_visitor *visit, void *context)
{
    struct cursor cursor = cursor_over(bytes);
    cursor_accept(&cursor, "\xef\xbb\xbf");
    struct span text = cursor_rest(&cursor);
    json_t *root = text.size <= MAX_DEPS_JSON_SIZE
                       ? json_loadb(text.data, text.size, JSON_DISABLE_EOF_CHECK, NULL)
                       : NULL;
    json_t *targets = json_object_get(root, "targets"),
           *libraries = json_object_get(root, "libraries"), *target, *assets;
    const char *target_name, *library;
    json_object_foreach(targets, target_name, target)
    {
        json_object_foreach(target, library, assets)
        {
            const char *type =
                json_string_value(json_object_get(json_object_get(libraries, library), "type"));
            read_library(assets, type ? type : "", visit, context);
        }
    }
    bool is_read = json_is_object(targets) && json_is_object(libraries);
    json_decref(root);
    return is_read;
}
