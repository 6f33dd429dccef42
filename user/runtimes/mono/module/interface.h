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

/*
 * The probe points, which do nothing. Each is called on the thread that the event is about, with
 * the arguments that enum probe_kind in bpf/shared.h lists.
 */
void dotprof_gc_suspend(uint64_t reason);
void dotprof_gc_start(uint64_t generation, uint64_t reason, uint64_t is_background);
void dotprof_gc_restart(void);
void dotprof_allocation(const void *vtable, uint64_t bytes, uint64_t size, uint64_t heap);
void dotprof_large_object(const void *vtable, uint64_t size);
void dotprof_exception(const void *vtable);
void dotprof_wait_begin(void);
void dotprof_wait_end(void);
