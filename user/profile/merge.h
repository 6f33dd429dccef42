/* Adds one profile to another. */
#pragma once

#include "profile/profile.h"

/*
 * Adds the samples that have a value other than zero, and only what those samples use. Sample
 * types match by name and unit; `into` gains the ones that it lacks, and the period and default
 * type if it has none. Each comment is kept once. The start is the earlier one, and the duration
 * leaves out a gap between the two and counts an overlap once.
 * A level is not added: each process keeps that of the later profile. The timeline takes the
 * longer step, and is dropped unless both have one.
 *
 * False when out of memory, beyond MAX_SAMPLE_TYPES or if a sum overflows; `into` then holds a
 * part of `from`.
 */
bool profile_merge(struct profile *into, const struct profile *from);
