/* Tells from the names in its stack what a blocked thread waits for. */
#pragma once

#include "model/model.h"
#include "model/wait_kind.h"

struct blocked_thread {
    const struct model *model;
    const frame_id *frames; /* leaf first */
    size_t frame_count;
    struct span name;
    bool has_request, began_in_pause;
};

enum wait_kind wait_kind_of(const struct blocked_thread *thread);
/* The name of the nearest method of the application, or else of the nearest managed one. */
struct span waiting_method(const struct model *model, stack_id stack);
/* Whether it is in managed code, and not in the GC, which wakes threads too. */
bool stack_can_hold_a_lock(const struct model *model, stack_id stack);
