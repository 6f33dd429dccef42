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

/* .NET's own libraries, and common ones that an application is as unlikely to change. */
static bool is_library(struct span text)
{
    static const char prefixes[] =
        "FSharp.Core. Microsoft.AspNetCore. Microsoft.CSharp. "
        "Microsoft.Data. Microsoft.EntityFrameworkCore. Microsoft.Extensions. Microsoft.FSharp. "
        "Microsoft.IdentityModel. Microsoft.Net.Http. Microsoft.VisualBasic. Microsoft.Win32. "
        "Dapper. Google.Protobuf. Grpc. Newtonsoft.Json. Npgsql. OpenTelemetry. Polly. Serilog. "
        "StackExchange.Redis.";
    return frame_is_class_library(text) || text_starts_with_any(text, prefixes);
}

bool frame_is_library(struct span name, struct span file)
{
    return is_library(name) || is_library(file);
}

bool frame_is_generated(struct span name)
{
    return frame_is_stub(name) || span_ends_with(name, " [dynamic]") ||
           span_is(name, "[hijacked]") ||
           span_starts_with(name, "System.Text.RegularExpressions.Generated.");
}

bool frame_is_framework(struct span name, struct span file)
{
    return frame_is_library(name, file) || frame_is_generated(name);
}

bool frame_is_stub(struct span name)
{
    return span_starts_with(name, "stub: ");
}

bool frame_is_handler(struct span name)
{
    return span_ends_with(name, HANDLER_MARK);
}

bool frame_is_compiled_lambda(struct span name)
{
    return span_ends_with(name, " [dynamic]") && span_contains(name, "lambda_method");
}

bool frame_is_thrower(struct span name)
{
    return span_is(name, "runtime: CORINFO_HELP_THROW") ||
           span_is(name, "runtime: CORINFO_HELP_RETHROW") ||
           span_is(name, "runtime: CORINFO_HELP_THROWEXACT") ||
           text_starts_with_any(name, "IL_Throw IL_Rethrow");
}

bool frame_is_dispatcher(struct span name)
{
    return text_starts_with_any(name, "System.Runtime.EH. System.Runtime.StackFrameIterator. "
                                      "System.Runtime.ExceptionServices.");
}

bool frame_is_rethrower(struct span name)
{
    return span_starts_with(name, "System.Runtime.ExceptionServices.ExceptionDispatchInfo.Throw(");
}

bool file_is_managed(struct span file)
{
    return span_ends_with(file, ".dll") || span_ends_with(file, ".exe") || span_is(file, "[jit]");
}

bool thread_is_for_tiering(const char *thread)
{
    return span_starts_with(span_from(thread), ".NET Tiered");
}

/* Up to .NET 6, the name is cut to one that the pool's other threads have too. */
bool thread_is_pool_worker(struct span thread)
{
    return span_is(thread, ".NET TP Worker") || span_is(thread, ".NET ThreadPool") ||
           span_is(thread, "Thread Pool Wor");
}

bool thread_is_for_sessions(struct span thread)
{
    return span_is(thread, ".NET EventPipe");
}

bool thread_is_collector(const char *thread)
{
    return strcmp(thread, ".NET Server GC") == 0 || strcmp(thread, ".NET BGC") == 0 ||
           strcmp(thread, "SGen worker") == 0;
}
