#include "process/container_names.h"

#include "base/cursor.h"

#include <jansson.h>

enum {
    CONTAINER_ID_DIGITS = 64,
    POD_UID_SIZE = 36,
    STATIC_POD_UID_SIZE = 32, /* a hash of its manifest */
};

struct span container_id_of(struct span cgroups)
{
    struct span id = span_from("");
    size_t digits = 0;
    for (size_t i = 0; i <= cgroups.size; i++) {
        bool is_digit = i < cgroups.size && hex_digit_value(cgroups.data[i]) >= 0;
        /* A container's monitor has its id too, but runs outside it. */
        if (!is_digit && digits == CONTAINER_ID_DIGITS &&
            !span_ends_with(span_head(cgroups, i - digits), "conmon-"))
            id = span_slice(cgroups, i - digits, digits);
        digits = is_digit ? digits + 1 : 0;
    }
    return id;
}

static struct span leading_uid(struct span text)
{
    struct cursor cursor = cursor_over(text);
    for (int next; hex_digit_value(next = cursor_peek(&cursor)) >= 0 || next == '-' || next == '_';)
        cursor_skip(&cursor, 1);
    bool is_uid = cursor.at == POD_UID_SIZE || cursor.at == STATIC_POD_UID_SIZE;
    return span_head(text, is_uid ? cursor.at : 0);
}

static struct span after(struct span text, const char *marker)
{
    return span_after(text, span_find(text, marker) + strlen(marker));
}

struct span pod_uid_of(struct span cgroups)
{
    struct span innermost = span_from("");
    for (struct span rest = after(cgroups, "pod"); rest.size; rest = after(rest, "pod"))
        if (leading_uid(rest).size)
            innermost = leading_uid(rest);
    return innermost;
}

/* The kubelet mounts pods/UID/etc-hosts and pods/UID/containers/NAME/FILE into a container. */
static void read_kubelet_path(struct span path, struct container_mounts *mounts)
{
    struct span uid = leading_uid(after(path, "/pods/"));
    struct cursor rest = cursor_over(span_after(after(path, "/pods/"), uid.size));
    if (uid.size)
        mounts->pod_uid = uid;
    if (uid.size && cursor_accept(&rest, "/containers/"))
        mounts->name = cursor_until(&rest, '/');
}

/* The top layer is STORAGE/overlay/LAYER/diff. */
static struct span storage_of(struct span options)
{
    struct cursor rest = cursor_over(after(options, ",upperdir="));
    struct span path = cursor_until(&rest, ',');
    for (int i = 0; i < 3; i++)
        path = span_without_suffix(span_directory(path), "/");
    return path;
}

struct container_mounts container_mounts_read(struct span mountinfo)
{
    struct container_mounts mounts = {0};
    for (struct cursor lines = cursor_over(mountinfo); cursor_left(&lines);) {
        struct cursor line = cursor_over(cursor_line(&lines));
        for (int i = 0; i < 3; i++)
            cursor_word(&line);
        struct span source = cursor_word(&line), point = cursor_word(&line);
        if (span_is(point, "/"))
            mounts.storage = storage_of(cursor_rest(&line));
        else if (span_is(point, "/etc/hostname"))
            mounts.own_files = span_directory(source);
        else if (span_is(point, "/etc/hosts") || span_is(point, "/dev/termination-log"))
            read_kubelet_path(source, &mounts);
    }
    return mounts;
}

/* No Kubernetes name has an underscore. */
static void set_fields(struct labels *labels, struct span text, const char *const *keys)
{
    for (struct cursor fields = cursor_over(text); *keys; keys++)
        labels_set(labels, span_from(*keys), cursor_until(&fields, '_'));
}

bool container_names_from_pod_log(struct span entry, const char *pod_uid, struct labels *labels)
{
    bool is_it = pod_uid[0] && span_is(after(after(entry, "_"), "_"), pod_uid);
    if (is_it)
        set_fields(labels, entry, (const char *[]){"namespace", "pod", NULL});
    return is_it;
}

bool container_names_from_log(struct span entry, const char *id, struct labels *labels)
{
    size_t dash = span_find_last(entry, '-');
    bool is_it = span_is(span_without_suffix(span_after(entry, dash + 1), ".log"), id);
    if (is_it)
        set_fields(labels, span_head(entry, dash),
                   (const char *[]){"pod", "namespace", "container", NULL});
    return is_it;
}

/* CRI-O names a container k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT. */
static void set_engine_name(struct labels *labels, struct span name)
{
    if (span_starts_with(name, "k8s_") && labels_get(labels, "pod_uid")[0])
        set_fields(labels, after(name, "_"),
                   (const char *[]){"container", "pod", "namespace", NULL});
    else
        labels_set(labels, span_from("container"), name);
}

bool container_names_from_storage(struct span json, const char *id, struct labels *labels)
{
    json_t *containers = json_loadb(json.data, json.size, 0, NULL);
    bool is_found = false;
    for (size_t i = 0; i < json_array_size(containers) && !is_found; i++) {
        const char *its_id, *name;
        is_found = json_unpack(json_array_get(containers, i), "{s:s, s:[s]}", "id", &its_id,
                               "names", &name) == 0 &&
                   strcmp(its_id, id) == 0;
        if (is_found)
            set_engine_name(labels, span_from(name));
    }
    json_decref(containers);
    return is_found;
}

/* Within a JSON string, each quote has a backslash, so no value can imitate these. */
#define BEFORE_NAME "\"LogPath\":\""
#define NAME_START "\",\"Name\":\"/"
#define AFTER_CONFIG "\"NetworkSettings\":"

bool container_config_end_is_whole(struct span end)
{
    return span_contains(end, BEFORE_NAME) || span_contains(end, AFTER_CONFIG);
}

bool container_names_from_config_end(struct span end, struct labels *labels)
{
    struct cursor rest = cursor_over(after(after(end, BEFORE_NAME), NAME_START));
    struct span name = cursor_until(&rest, '"');
    bool is_found = name.size && cursor_left(&rest);
    if (is_found)
        set_engine_name(labels, name);
    return is_found;
}
