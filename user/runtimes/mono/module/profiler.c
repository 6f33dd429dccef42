/*
 * Mono tells most events only to callbacks that were registered at start-up. These pass each one
 * to an empty function, where dotprof can put a uprobe at any later time.
 */
#include "runtimes/mono/module/interface.h"
#include "runtimes/mono/module/mono_api.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* As in bpf/shared.h. A module that is loaded keeps them, whichever dotprof comes later. */
enum {
    SUSPEND_FOR_GC = 1,
    GC_REASON_ALLOC_SMALL = 0,
    GC_REASON_ALLOC = 0xff,
    HEAP_SMALL = 0,
    HEAP_LARGE = 1,
};

enum {
    MAX_LOG_SIZE = 64 << 20, /* dynamic methods can come without end */
    MAX_ROW_SIZE = 4096,
    LARGEST_SMALL_OBJECT = 8000,
    OBJECT_ALIGNMENT = 8,
    MEAN_SAMPLE_INTERVAL = 100 * 1024,
};

/* Keeps a call and its arguments. The kernel can emulate a nop, which is faster than stepping. */
#define PROBE_POINT __attribute__((noinline))
#define EXPOSE(...) __asm__ volatile("nop" : : __VA_ARGS__)

bool dotprof_reports_allocations;

static int log_fd = -1;

PROBE_POINT void dotprof_gc_suspend(uint64_t reason)
{
    EXPOSE("r"(reason));
}

PROBE_POINT void dotprof_gc_start(uint64_t generation, uint64_t reason, uint64_t is_background)
{
    EXPOSE("r"(generation), "r"(reason), "r"(is_background));
}

PROBE_POINT void dotprof_gc_restart(void)
{
    EXPOSE();
}

PROBE_POINT void dotprof_allocation(const void *vtable, uint64_t bytes, uint64_t size,
                                    uint64_t heap)
{
    EXPOSE("r"(vtable), "r"(bytes), "r"(size), "r"(heap));
}

PROBE_POINT void dotprof_large_object(const void *vtable, uint64_t size)
{
    EXPOSE("r"(vtable), "r"(size));
}

PROBE_POINT void dotprof_exception(const void *vtable)
{
    EXPOSE("r"(vtable));
}

PROBE_POINT void dotprof_wait_begin(void)
{
    EXPOSE();
}

PROBE_POINT void dotprof_wait_end(void)
{
    EXPOSE();
}

/* Takes the name. What is not logged, dotprof reads from memory. */
static void log_row(const void *start, int size, char *name)
{
    static atomic_size_t logged;
    char row[MAX_ROW_SIZE];
    int length = name ? snprintf(row, sizeof(row), "%p %x %s\n", start, (unsigned)size, name) : 0;
    mono_free(name);
    if (length > 0 && length < MAX_ROW_SIZE && logged < MAX_LOG_SIZE)
        logged += write(log_fd, row, (size_t)length) == length ? (size_t)length : MAX_LOG_SIZE;
}

static void on_jit_done(void *context, void *method, void *code)
{
    (void)context;
    log_row(mono_jit_info_get_code_start(code), mono_jit_info_get_code_size(code),
            mono_method_get_full_name(method));
}

static void on_vtable_loaded(void *context, void *vtable)
{
    (void)context;
    log_row(vtable, 1, mono_type_full_name(mono_class_get_type(mono_vtable_class(vtable))));
}

/* Mono's oldest generation, 1, goes by the number that it has in the other runtimes. */
static void on_gc_event(void *context, enum mono_gc_event event, uint32_t generation,
                        int32_t is_concurrent)
{
    (void)context;
    if (event == GC_BEFORE_STOPPING_WORLD)
        dotprof_gc_suspend(SUSPEND_FOR_GC);
    else if (event == GC_START && generation == 0)
        dotprof_gc_start(0, GC_REASON_ALLOC_SMALL, false);
    else if (event == GC_START)
        dotprof_gc_start(2, GC_REASON_ALLOC, is_concurrent != 0);
    else if (event == GC_AFTER_STARTING_WORLD)
        dotprof_gc_restart();
}

/* Intervals of random length cannot keep step with a program's pattern. */
static void sample(const void *vtable, int64_t size)
{
    static _Thread_local struct {
        int64_t left;
        uint64_t random;
    } sampler;
    for (sampler.left -= size; sampler.left < 0;) {
        bool is_first = !sampler.random;
        if (!is_first)
            dotprof_allocation(vtable, MEAN_SAMPLE_INTERVAL, (uint64_t)size, HEAP_SMALL);
        sampler.random =
            (is_first ? (uint64_t)syscall(SYS_gettid) : sampler.random) * 6364136223846793005U + 1;
        /* A thread starts within an interval, so that short-lived ones get their share. */
        sampler.left += (is_first ? 0 : MEAN_SAMPLE_INTERVAL / 2) +
                        (int64_t)((sampler.random >> 32) % MEAN_SAMPLE_INTERVAL);
    }
}

static void on_allocation(void *context, struct mono_object *object)
{
    (void)context;
    uint64_t size = mono_object_get_size(object);
    size += -size % OBJECT_ALIGNMENT;
    if (size <= LARGEST_SMALL_OBJECT) {
        sample(object->vtable, (int64_t)size);
        return;
    }
    dotprof_large_object(object->vtable, size);
    dotprof_allocation(object->vtable, size, size, HEAP_LARGE);
}

static void on_throw(void *context, struct mono_object *exception)
{
    (void)context;
    dotprof_exception(exception->vtable);
}

static void on_contention(void *context, struct mono_object *object)
{
    (void)context;
    (void)object;
    dotprof_wait_begin();
}

static void on_wait_over(void *context, struct mono_object *object)
{
    (void)context;
    (void)object;
    dotprof_wait_end();
}

static void *start(void)
{
    void *profiler = mono_profiler_create(NULL);
    log_fd = memfd_create(MONO_MODULE_LOG, MFD_CLOEXEC);
    if (log_fd >= 0 && fcntl(log_fd, F_SETFL, O_APPEND) == 0) {
        mono_profiler_set_jit_done_callback(profiler, on_jit_done);
        mono_profiler_set_vtable_loaded_callback(profiler, on_vtable_loaded);
    }
    mono_profiler_set_gc_event_callback(profiler, on_gc_event);
    mono_profiler_set_exception_throw_callback(profiler, on_throw);
    mono_profiler_set_monitor_contention_callback(profiler, on_contention);
    mono_profiler_set_monitor_acquired_callback(profiler, on_wait_over);
    mono_profiler_set_monitor_failed_callback(profiler, on_wait_over);
    return profiler;
}

/* It is called again if both the command line and the environment name the module. */
void mono_profiler_init_dotprof(const char *description)
{
    static void *profiler;
    if (!profiler)
        profiler = start();
    const char *colon = strchr(description, ':'), *option = colon ? colon + 1 : "";
    if (strcmp(option, "alloc") == 0 && mono_profiler_enable_allocations()) {
        dotprof_reports_allocations = true;
        mono_profiler_set_gc_allocation_callback(profiler, on_allocation);
    } else if (option[0]) {
        fprintf(stderr,
                "dotprof's Mono module ignores '%s': its one option is alloc, at start-up\n",
                option);
    }
}
