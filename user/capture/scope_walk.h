/* Finds the processes that are in scope now, without BPF. */
#pragma once

#include "capture/scope.h"

/* The process has its names, and is not opened yet. It is freed after the call. */
typedef void scope_visitor(struct process *process, void *context);
void scope_walk(const struct scope *scope, scope_visitor *visit, void *context);
