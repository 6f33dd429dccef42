#include "report/frame_kind.h"

#include "base/cursor.h"

/* The prefixes are separated by blanks. */
static bool starts_with_any(struct span text, const char *prefixes)
{
    for (struct cursor list = cursor_over(span_from(prefixes)); cursor_left(&list);) {
        struct span prefix = cursor_until(&list, ' ');
        if (span_equals(span_head(text, prefix.size), prefix))
            return true;
    }
    return false;
}

/* .NET's own libraries, and common ones that an application is as unlikely to change. */
static bool is_library(struct span name)
{
    static const char prefixes[] =
        "System. Interop. Mono. mscorlib. FSharp.Core. Microsoft.AspNetCore. Microsoft.CSharp. "
        "Microsoft.Data. Microsoft.EntityFrameworkCore. Microsoft.Extensions. Microsoft.FSharp. "
        "Microsoft.IdentityModel. Microsoft.Net.Http. Microsoft.VisualBasic. Microsoft.Win32. "
        "Dapper. Google.Protobuf. Grpc. Newtonsoft.Json. Npgsql. OpenTelemetry. Polly. Serilog. "
        "StackExchange.Redis.";
    return starts_with_any(name, prefixes);
}

static bool is_framework(struct span name, struct span file)
{
    return is_library(name) || is_library(file) || span_starts_with(name, "stub: ") ||
           span_ends_with(name, " [dynamic]") || span_is(name, "[hijacked]");
}

static enum frame_kind kind_of(struct span name, struct span file)
{
    static const char runtime_files[] =
        "libcoreclr libclrjit libclrgc libhostfxr libhostpolicy libmono mono-sgen";
    if (span_ends_with(file, ".dll") || span_ends_with(file, ".exe") || span_is(file, "[jit]"))
        return is_framework(name, file) ? KIND_FRAMEWORK : KIND_APPLICATION;
    if (span_starts_with(file, "[kernel"))
        return KIND_KERNEL;
    return starts_with_any(file, runtime_files) || span_starts_with(name, "runtime: ")
               ? KIND_RUNTIME
               : KIND_NATIVE;
}

static bool is_collector(struct span name)
{
    return span_is(name, "runtime: GC") || span_contains(name, "::gc_heap::garbage_collect(") ||
           span_contains(name, "::gc_heap::gc1(") ||
           span_starts_with(name, "sgen_perform_collection");
}

static bool is_compiler(struct span name, struct span file)
{
    return span_is(file, "libclrjit.so") || span_is(name, "runtime: JIT") ||
           span_is(name, "mini_method_compile");
}

const char *frame_name(const struct profile *profile, uint32_t location)
{
    return profile_string(
        profile, profile_function(profile, profile_location(profile, location).function).name);
}

struct frame_facts frame_facts_of(const struct profile *profile, uint32_t location)
{
    struct profile_location place = profile_location(profile, location);
    uint32_t name_id = profile_function(profile, place.function).name;
    struct span name = intern_get(&profile->strings, name_id);
    struct span file =
        span_basename(intern_get(&profile->strings, profile_mapping(profile, place.mapping).file));
    enum frame_kind kind = kind_of(name, file);
    return (struct frame_facts){
        .name = name_id,
        .inlined_into = place.inlined_into,
        .kind = (uint8_t)kind,
        .is_named = !span_starts_with(name, "[") || !span_ends_with(name, "]"),
        .is_in_native_file = file.size && !span_starts_with(file, "[") && !kind_is_managed(kind),
        .is_collector = is_collector(name),
        .is_compiler = is_compiler(name, file),
        .is_messenger = starts_with_any(name, "System.Runtime.EH. System.GC. System.ThrowHelper. "
                                              "System.Runtime.ExceptionServices."),
        .is_truncation = span_is(name, "[truncated]"),
    };
}

bool frame_is_managed(const struct profile *profile, uint32_t location)
{
    return kind_is_managed(frame_facts_of(profile, location).kind);
}

uint32_t responsible_frame_among(const struct profile *profile, const struct frame_facts *frames,
                                 struct profile_sample sample)
{
    uint32_t managed = 0, messenger = 0;
    for (size_t i = 0; i < sample.location_count; i++) {
        for (uint32_t location = sample.locations[i]; location;) {
            struct frame_facts frame =
                frames ? frames[location] : frame_facts_of(profile, location);
            if (frame.kind == KIND_APPLICATION)
                return location;
            uint32_t *nearest = frame.is_messenger ? &messenger : &managed;
            if (!*nearest && frame.kind == KIND_FRAMEWORK)
                *nearest = location;
            location = frame.inlined_into;
        }
    }
    managed = managed ? managed : messenger;
    return managed || !sample.location_count ? managed : sample.locations[0];
}

uint32_t responsible_frame(const struct profile *profile, struct profile_sample sample)
{
    return responsible_frame_among(profile, NULL, sample);
}
