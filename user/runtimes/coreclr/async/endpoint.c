#include "runtimes/coreclr/async/endpoint.h"

#include "base/text.h"
#include "runtimes/coreclr/clr_fields.h"

#define ACTION_TYPE "Microsoft.AspNetCore.Mvc.Controllers.ControllerActionDescriptor"

enum {
    MAX_METADATA_ITEMS = 256,
};

uint64_t endpoint_route_hash(struct span units, uint64_t length)
{
    struct cursor cursor = cursor_over(units);
    uint64_t hash = length;
    do {
        size_t left = cursor_left(&cursor);
        hash = route_hash_add(hash, cursor_uint(&cursor, left < 8 ? left : 8));
    } while (cursor_left(&cursor));
    return hash;
}

/* What describes the handler among an endpoint's metadata: MVC's action, or else a MethodInfo. */
static uint64_t find_handler(const struct clr *clr, uint64_t endpoint, uint64_t *action)
{
    uint64_t items =
        clr_read_field(clr, clr_read_field(clr, endpoint, PROPERTY("Metadata")), "_items");
    uint64_t count = items ? clr_uint(clr, items + ARRAY_LENGTH, 4) : 0, method = 0;
    for (uint64_t i = 0; i < count && i < MAX_METADATA_ITEMS && !*action; i++) {
        uint64_t item = clr_pointer(clr, items + ARRAY_ITEMS + i * sizeof(uint64_t));
        uint64_t type = clr_type_of(clr, item);
        if (clr_type_is(clr, type, ACTION_TYPE))
            *action = item;
        else if (!method && clr_type_is(clr, type, "System.Reflection.RuntimeMethodInfo"))
            method = item;
    }
    return clr_read_field(
        clr, *action ? clr_read_field(clr, *action, PROPERTY("MethodInfo")) : method, "m_handle");
}

/* All actions of a conventional route share "{controller=Home}/{action=Index}". */
static bool add_action_part(const struct clr *clr, uint64_t action, struct span parameter,
                            struct buffer *out)
{
    static const char *const parts[][2] = {{"controller", PROPERTY("ControllerName")},
                                           {"action", PROPERTY("ActionName")}};
    for (size_t i = 0; action && i < COUNT_OF(parts); i++) {
        SCOPED_BUFFER(units);
        uint32_t length;
        struct span name = span_from(parts[i][0]);
        if (!span_equals_in_any_case(span_head(parameter, name.size), name) ||
            !strchr("=:", (int)span_uint(parameter, name.size, 1)) ||
            !clr_add_string(clr, clr_read_field(clr, action, parts[i][1]), MAX_ROUTE_UNITS, &units,
                            &length))
            continue;
        text_add_utf16(out, buffer_span(&units));
        return true;
    }
    return false;
}

static void add_route(const struct clr *clr, uint64_t action, struct span pattern,
                      struct buffer *out)
{
    buffer_add_text(out, span_starts_with(pattern, "/") ? "" : "/");
    while (pattern.size) {
        size_t end = span_find(pattern, "}");
        bool is_parameter = span_starts_with(pattern, "{") && end < pattern.size;
        struct span part = span_head(pattern, is_parameter ? end + 1 : 1);
        if (!is_parameter || !add_action_part(clr, action, span_slice(part, 1, end - 1), out))
            buffer_add(out, part);
        pattern = span_after(pattern, part.size);
    }
}

static bool add_pattern(const struct clr *clr, uint64_t endpoint, uint64_t route_hash,
                        struct buffer *out)
{
    SCOPED_BUFFER(units);
    uint32_t length;
    uint64_t pattern = clr_read_field(clr, endpoint, PROPERTY("RoutePattern"));
    if (!clr_add_string(clr, clr_read_field(clr, pattern, PROPERTY("RawText")), MAX_ROUTE_UNITS,
                        &units, &length) ||
        endpoint_route_hash(buffer_span(&units), length) != route_hash)
        return false;
    text_add_utf16(out, buffer_span(&units));
    buffer_add_text(out, length > MAX_ROUTE_UNITS ? "..." : "");
    return !out->failed;
}

bool endpoint_read(const struct clr *clr, uint64_t endpoint, uint64_t route_hash,
                   struct buffer *route, uint64_t *handler)
{
    SCOPED_BUFFER(pattern);
    uint64_t action = 0;
    *handler = find_handler(clr, endpoint, &action);
    if (!add_pattern(clr, endpoint, route_hash, &pattern))
        return false;
    add_route(clr, action, buffer_span(&pattern), route);
    return !route->failed;
}
