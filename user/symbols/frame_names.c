#include "symbols/frame_names.h"

#include "formats/csharp/method_name.h"

void frames_free(struct frames *frames)
{
    intern_free(&frames->managed_names);
    id_map_free(&frames->managed_locations);
}

uint32_t frames_mapping(struct frames *frames, struct span file, struct span build_id)
{
    SCOPED_BUFFER(digits);
    buffer_add_hex(&digits, build_id);
    struct profile_mapping mapping = {.file = profile_add_string(frames->profile, file)};
    mapping.build_id = profile_add_string(frames->profile, buffer_span(&digits));
    return profile_add_mapping(frames->profile, mapping);
}

static uint32_t add_location(struct frames *frames, struct profile_location location,
                             struct span name, struct span system_name)
{
    struct profile_function function = {.name = profile_add_string(frames->profile, name)};
    function.system_name = profile_add_string(frames->profile, system_name);
    location.function = profile_add_function(frames->profile, function);
    return profile_add_location(frames->profile, location);
}

uint32_t frames_named(struct frames *frames, uint32_t mapping, struct span name,
                      struct span system_name)
{
    return add_location(frames, (struct profile_location){.mapping = mapping}, name, system_name);
}

uint32_t frames_unnamed(struct frames *frames, uint32_t mapping, struct span place,
                        uint64_t address)
{
    SCOPED_BUFFER(name);
    bool has_brackets = span_starts_with(place, "[");
    buffer_add_text(&name, has_brackets ? "" : "[");
    buffer_add(&name, place);
    buffer_add_text(&name, has_brackets ? "" : "]");
    return add_location(frames, (struct profile_location){.mapping = mapping, .address = address},
                        buffer_span(&name), span_from(""));
}

static uint32_t add_managed(struct frames *frames, struct span text, struct span file)
{
    SCOPED_BUFFER(assembly);
    struct method_name name;
    method_name_read(text, &name);
    if (name.assembly.size) {
        buffer_printf(&assembly, "%.*s.dll", SPAN_ARGS(name.assembly));
        file = buffer_span(&assembly);
    }
    uint32_t location = frames_named(frames, frames_mapping(frames, file, span_from("")),
                                     buffer_span(&name.csharp), name.system_name);
    buffer_free(&name.csharp);
    return location;
}

uint32_t frames_managed(struct frames *frames, struct span name, struct span file)
{
    SCOPED_BUFFER(key);
    buffer_add(&key, file);
    buffer_add_byte(&key, '\0');
    buffer_add(&key, name);
    uint32_t id = key.failed ? 0 : intern_add(&frames->managed_names, buffer_span(&key));
    uint32_t location = (uint32_t)id_map_get(&frames->managed_locations, id);
    if (!location && (location = add_managed(frames, name, file)) && id)
        id_map_put(&frames->managed_locations, id, location);
    return location;
}

uint32_t frames_stub(struct frames *frames, const char *kind, struct span file)
{
    SCOPED_BUFFER(name);
    buffer_printf(&name, "stub: %s", kind);
    return frames_named(frames, frames_mapping(frames, file, span_from("")), buffer_span(&name),
                        span_from(""));
}

uint32_t frames_at_line(struct frames *frames, uint32_t location, struct span file, uint32_t line)
{
    struct profile_location placed = profile_location(frames->profile, location);
    struct profile_function function = profile_function(frames->profile, placed.function);
    function.file = profile_add_string(frames->profile, file);
    placed.function = profile_add_function(frames->profile, function);
    placed.line = line;
    return profile_add_location(frames->profile, placed);
}
