/* The label values for the runtime's GC enumerations. */
#pragma once

#include "bpf/abi/records.h"
#include "model/model.h"

const char *gc_reason_name(unsigned reason);
/* Whether code asked for the collection, as GC.Collect does. */
bool gc_reason_is_induced(unsigned reason);
/* Of an allocation. */
void gc_add_heap_label(const struct sample_key *key, struct model *model,
                       struct sample_labels *labels);
