#include "report/frame_kind.h"

#include "base/text.h"
#include "profile/ownership.h"
#include "runtimes/known_frames.h"

static enum frame_kind frame_kind_of(const struct profile *profile, struct span name, uint32_t path)
{
    struct span file = span_basename(intern_get(&profile->strings, path));
    if (file_is_managed(file)) {
        enum code_owner owner = ownership_find(profile, path, name);
        bool is_own = owner ? owner == OWNER_APPLICATION : !frame_is_library(name, file);
        return is_own && !frame_is_generated(name) ? KIND_APPLICATION : KIND_FRAMEWORK;
    }
    if (span_starts_with(file, "[kernel"))
        return KIND_KERNEL;
    return frame_is_runtimes_own(name, file) ? KIND_RUNTIME : KIND_NATIVE;
}

const char *frame_name(const struct profile *profile, uint32_t location)
{
    return profile_string(
        profile, profile_function(profile, profile_location(profile, location).function).name);
}

bool frame_name_is_place(struct span name)
{
    return span_starts_with(name, "[") && span_ends_with(name, "]");
}

struct frame_facts frame_facts_of(const struct profile *profile, uint32_t location)
{
    struct profile_location place = profile_location(profile, location);
    uint32_t name_id = profile_function(profile, place.function).name;
    struct span name = intern_get(&profile->strings, name_id);
    struct span file =
        span_basename(intern_get(&profile->strings, profile_mapping(profile, place.mapping).file));
    enum frame_kind kind =
        frame_kind_of(profile, name, profile_mapping(profile, place.mapping).file);
    return (struct frame_facts){
        .name = name_id,
        .inlined_into = place.inlined_into,
        .kind = (uint8_t)kind,
        .is_named = !frame_name_is_place(name),
        .is_in_native_file = file.size && !span_starts_with(file, "[") && !kind_is_managed(kind),
        .is_collector = frame_is_collector(name),
        .is_compiler = frame_is_compiler(name, file),
        .is_entry = frame_is_entry(name),
        .is_thrower = frame_is_thrower(name),
        .is_dispatcher = frame_is_dispatcher(name),
        .is_stub = frame_is_stub(name),
        .is_messenger =
            text_starts_with_any(name, "System.Runtime.EH. System.GC. System.ThrowHelper. "
                                       "System.Runtime.ExceptionServices."),
        .is_truncation = span_is(name, "[truncated]"),
    };
}

bool frame_is_managed(const struct profile *profile, uint32_t location)
{
    return kind_is_managed(frame_facts_of(profile, location).kind);
}

uint32_t frame_charged(uint32_t *entry, uint32_t id, struct frame_facts frame)
{
    bool is_native = frame.kind == KIND_RUNTIME || frame.kind == KIND_NATIVE;
    if (frame.is_entry || !is_native)
        *entry = frame.is_entry ? id : 0;
    return *entry && !frame.is_named ? *entry : id;
}

uint32_t responsible_frame(const struct frame_facts *frames, struct profile_sample sample)
{
    uint32_t managed = 0, messenger = 0;
    for (size_t i = 0; i < sample.location_count; i++) {
        for (uint32_t location = sample.locations[i]; location;) {
            struct frame_facts frame = frames[location];
            if (frame.kind == KIND_APPLICATION)
                return location;
            uint32_t *nearest = frame.is_messenger ? &messenger : &managed;
            if (!*nearest && frame.kind == KIND_FRAMEWORK)
                *nearest = location;
            location = frame.inlined_into;
        }
    }
    managed = managed ? managed : messenger;
    for (size_t i = 0; !managed && i < sample.location_count; i++)
        if (frames[sample.locations[i]].kind != KIND_KERNEL)
            return sample.locations[i];
    return managed || !sample.location_count ? managed : sample.locations[0];
}
