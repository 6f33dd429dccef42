/*
 * Looks for the signs that dotprof misreads a process, as it may with a runtime that is newer than
 * itself. Each probe and table can seem to work, and still give a profile that makes no sense.
 */
#pragma once

#include "model/notes.h"
#include "profile/profile.h"

/* The profile's frames must have been named. */
void self_check_run(const struct profile *profile, struct notes *notes);
