#include "profile/ownership.h"

#include "base/json_fields.h"

#include <jansson.h>

#define PREFIX "# assemblies "

enum {
    MAX_COMMENT_SIZE = 4 << 20,
};

static const char *const keys[] = {
    [OWNER_LIBRARY] = "libraries", [OWNER_APPLICATION] = "application"};

bool ownership_add(struct profile *profile, uint32_t file, enum code_owner owner)
{
    return file && (owner <= id_map_get(&profile->owners, file) ||
                    id_map_put(&profile->owners, file, owner));
}

bool ownership_add_prefix(struct profile *profile, struct span prefix)
{
    uint32_t id = profile_add_string(profile, prefix);
    VECTOR_FOR_EACH (known, &profile->app_prefixes)
        if (*known == id)
            return true;
    return id && (profile->app_prefixes.count == MAX_APP_PREFIXES ||
                  VECTOR_PUSH(&profile->app_prefixes, id));
}

static bool starts_in_any_case(struct span text, struct span prefix)
{
    return span_equals_in_any_case(span_head(text, prefix.size), prefix);
}

enum code_owner ownership_find(const struct profile *profile, uint32_t file, struct span name)
{
    struct span assembly = span_basename(intern_get(&profile->strings, file));
    VECTOR_FOR_EACH (id, &profile->app_prefixes) {
        struct span prefix = intern_get(&profile->strings, *id);
        if (starts_in_any_case(assembly, prefix) || starts_in_any_case(name, prefix))
            return OWNER_APPLICATION;
    }
    return profile->app_prefixes.count ? OWNER_LIBRARY : id_map_get(&profile->owners, file);
}

static void add_name(struct buffer *out, const struct profile *profile, uint32_t id)
{
    json_separate(out);
    json_add_string(out, intern_get(&profile->strings, id));
}

void ownership_comment_write(const struct profile *profile, struct buffer *out)
{
    if (!profile->owners.count && !profile->app_prefixes.count)
        return;
    buffer_add_text(out, PREFIX "{");
    for (enum code_owner owner = OWNER_APPLICATION; owner > OWNER_UNKNOWN; owner--) {
        json_add_key(out, keys[owner]);
        buffer_add_byte(out, '[');
        for (uint32_t id = 1; id <= intern_count(&profile->strings); id++)
            if (id_map_get(&profile->owners, id) == owner)
                add_name(out, profile, id);
        buffer_add_byte(out, ']');
    }
    buffer_add_text(out, ",\"prefixes\":[");
    VECTOR_FOR_EACH (id, &profile->app_prefixes)
        add_name(out, profile, *id);
    buffer_add_text(out, "]}");
}

/* With no owner, they are prefixes. */
static bool read_names(struct profile *profile, const json_t *names, enum code_owner owner)
{
    bool is_read = json_is_array(names);
    for (size_t i = 0; is_read && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        is_read = name && (owner ? ownership_add(profile, profile_add_text(profile, name), owner)
                                 : ownership_add_prefix(profile, span_from(name)));
    }
    return is_read;
}

bool ownership_comment_read(struct profile *profile, struct span comment)
{
    struct span text = span_after(comment, strlen(PREFIX));
    if (!span_starts_with(comment, PREFIX) || text.size > MAX_COMMENT_SIZE)
        return false;
    json_t *root = json_loadb(text.data, text.size, 0, NULL);
    bool is_read = read_names(profile, json_object_get(root, "prefixes"), OWNER_UNKNOWN);
    for (enum code_owner owner = OWNER_APPLICATION; owner > OWNER_UNKNOWN; owner--)
        is_read = is_read && read_names(profile, json_object_get(root, keys[owner]), owner);
    json_decref(root);
    return is_read;
}
