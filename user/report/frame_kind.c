#include "report/frame_kind.h"

const char *frame_name(const struct profile *profile, uint32_t location)
{
    return profile_string(
        profile, profile_function(profile, profile_location(profile, location).function).name);
}

bool frame_is_named(const struct profile *profile, uint32_t location)
{
    struct span name = span_from(frame_name(profile, location));
    return !span_starts_with(name, "[") || !span_ends_with(name, "]");
}

static struct span file_of(const struct profile *profile, uint32_t location)
{
    uint32_t mapping = profile_location(profile, location).mapping;
    return span_basename(
        span_from(profile_string(profile, profile_mapping(profile, mapping).file)));
}

bool frame_is_managed(const struct profile *profile, uint32_t location)
{
    struct span file = file_of(profile, location);
    return span_ends_with(file, ".dll") || span_is(file, "[jit]");
}

bool frame_is_in_native_file(const struct profile *profile, uint32_t location)
{
    struct span file = file_of(profile, location);
    return file.size && !span_starts_with(file, "[") && !frame_is_managed(profile, location);
}

static bool is_framework(const struct profile *profile, uint32_t location)
{
    static const char *const prefixes[] = {"System.",
                                           "Microsoft.AspNetCore.",
                                           "Microsoft.Extensions.",
                                           "Microsoft.Win32.",
                                           "Microsoft.FSharp.",
                                           "Interop.",
                                           "stub: "};
    struct span name = span_from(frame_name(profile, location));
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (span_starts_with(name, prefixes[i]))
            return true;
    return span_starts_with(file_of(profile, location), "System.");
}

uint32_t responsible_frame(const struct profile *profile, struct profile_sample sample)
{
    uint32_t managed = 0;
    for (size_t i = 0; i < sample.location_count; i++) {
        uint32_t location = sample.locations[i];
        if (!frame_is_managed(profile, location))
            continue;
        if (!is_framework(profile, location))
            return location;
        managed = managed ? managed : location;
    }
    return managed || !sample.location_count ? managed : sample.locations[0];
}

static bool is_collecting(struct span name)
{
    return span_is(name, "runtime: GC") || span_contains(name, "::gc_heap::garbage_collect(") ||
           span_contains(name, "::gc_heap::gc1(");
}

const char *activity_of(const struct profile *profile, struct profile_sample sample)
{
    const char *thread = profile_label_text(profile, sample, "thread");
    if (strcmp(thread, ".NET Server GC") == 0 || strcmp(thread, ".NET BGC") == 0)
        return "GC";
    /* Only the frames below the nearest managed one: the JIT can itself run managed code. */
    for (size_t i = 0; i < sample.location_count && !frame_is_managed(profile, sample.locations[i]);
         i++) {
        if (is_collecting(span_from(frame_name(profile, sample.locations[i]))))
            return "GC";
        if (span_is(file_of(profile, sample.locations[i]), "libclrjit.so"))
            return "JIT";
    }
    uint32_t leaf = sample.location_count ? sample.locations[0] : 0;
    if (span_is(file_of(profile, leaf), "[kernel.kallsyms]"))
        return "kernel";
    return frame_is_managed(profile, leaf) ? "managed" : "native";
}
