/* The part of Mono's embedding API that the module uses, so that it builds without Mono. */
#pragma once

#include <stdint.h>

struct mono_object {
    void *vtable;
};

enum mono_gc_event {
    GC_START = 0,
    GC_BEFORE_STOPPING_WORLD = 6,
    GC_AFTER_STARTING_WORLD = 9,
};

typedef void mono_object_callback(void *context, struct mono_object *object);

void *mono_profiler_create(void *context);
int32_t mono_profiler_enable_allocations(void);
void mono_profiler_set_jit_done_callback(void *profiler,
                                         void (*)(void *context, void *method, void *code));
void mono_profiler_set_vtable_loaded_callback(void *profiler,
                                              void (*)(void *context, void *vtable));
/* Mono's headers call the last argument is_serial, but it is true for a concurrent GC. */
void mono_profiler_set_gc_event_callback(void *profiler,
                                         void (*)(void *context, enum mono_gc_event event,
                                                  uint32_t generation, int32_t is_concurrent));
void mono_profiler_set_gc_allocation_callback(void *profiler, mono_object_callback *callback);
void mono_profiler_set_exception_throw_callback(void *profiler, mono_object_callback *callback);
void mono_profiler_set_monitor_contention_callback(void *profiler, mono_object_callback *callback);
void mono_profiler_set_monitor_acquired_callback(void *profiler, mono_object_callback *callback);
void mono_profiler_set_monitor_failed_callback(void *profiler, mono_object_callback *callback);

void *mono_jit_info_get_code_start(void *code);
int mono_jit_info_get_code_size(void *code);
unsigned mono_object_get_size(struct mono_object *object);
void *mono_vtable_class(void *vtable);
void *mono_class_get_type(void *class);
/* The caller gives these texts to mono_free. */
char *mono_method_get_full_name(void *method);
char *mono_type_full_name(void *type);
void mono_free(void *memory);
