/* The label values for the runtime's GC enumerations. */
#pragma once

#include <stdbool.h>

const char *gc_reason_name(unsigned reason);
/* Whether code asked for the collection, as GC.Collect does. */
bool gc_reason_is_induced(unsigned reason);
const char *gc_heap_name(unsigned kind);
