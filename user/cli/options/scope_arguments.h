/* The options that choose processes. */
#pragma once

#include "capture/scope.h"
#include "cli/options/arguments.h"

#define SCOPE_TITLE "Scope (default: every process; several options add up)"

/* Their target is a struct scope. */
extern const struct option_spec scope_option_specs[];

/* Finds the pids and containers, and opens the cgroups. Says the first problem and its remedy. */
bool scope_arguments_resolve(struct scope *scope);
