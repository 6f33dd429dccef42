#include "runtimes/known_frames.h"

#include "base/text.h"

bool frame_is_runtimes_own(struct span name, struct span file)
{
    return text_starts_with_any(
               file, "libcoreclr libclrjit libclrgc libhostfxr libhostpolicy libmono mono-sgen") ||
           frame_is_entry(name);
}

bool frame_is_entry(struct span name)
{
    return span_starts_with(name, "runtime: ");
}

bool frame_is_collector(struct span name)
{
    return span_is(name, "runtime: GC") || span_contains(name, "::gc_heap::garbage_collect(") ||
           span_contains(name, "::gc_heap::gc1(") ||
           span_starts_with(name, "sgen_perform_collection");
}

bool frame_is_compiler(struct span name, struct span file)
{
    return span_is(file, "libclrjit.so") || span_is(name, "runtime: JIT") ||
           span_is(name, "mini_method_compile");
}

bool frame_is_class_library(struct span text)
{
    return text_starts_with_any(text, "System. Interop. Mono. mscorlib.");
}
