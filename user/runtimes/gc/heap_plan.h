/* The events that .NET's GC gives with no session, in CoreCLR and in NativeAOT. */
#pragma once

#include "probes/plan.h"
#include "runtimes/gc/gc_heap.h"

/*
 * Adds the probes for GCs, but not their pauses, and for large objects; and the tallies. `bias` is
 * where the module is loaded. An event gets sites only if every heap has them.
 */
void heap_plan_add(struct plan *plan, const struct module *module, uint64_t bias,
                   const struct gc_heaps *heaps);
/* Adds those for `live`: of its large objects, and the count of its small ones. */
void heap_plan_add_live(struct plan *plan, const struct module *module, uint64_t bias,
                        const struct gc_heaps *heaps);
