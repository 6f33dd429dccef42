/* What the Mono profiler module offers to dotprof. Versions of the two need not match. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MONO_MODULE_FILE "libmono-profiler-dotprof.so"

/* A memfd in a perf map's format. A row names a method, or the type of the vtable at its address.
 */
#define MONO_MODULE_LOG "dotprof.map"

/* Mono calls this for --profile=dotprof or --profile=dotprof:alloc. */
void mono_profiler_init_dotprof(const char *description);

extern bool dotprof_reports_allocations;

/* The probe points, which do nothing. Each is called on the thread that the event is about. */
void dotprof_gc(uint64_t generation, uint64_t pause_ns); /* 0 for the nursery; otherwise 1 */
void dotprof_allocation(const void *vtable, uint64_t size, uint64_t bytes_represented);
void dotprof_large_object(const void *vtable, uint64_t size);
void dotprof_exception(const void *vtable);
void dotprof_contention(uint64_t wait_ns);
