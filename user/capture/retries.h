/* Has a target prepared again when it waits for a worker, or has met a setback. */
#pragma once

#include "capture/target_setup.h"

void retries_postpone(struct target_setup *setup, struct target *target);
/* After it was prepared. */
void retries_check_preparation(struct target_setup *setup, struct target *target);
/* After a sample's frames were named. Returns whether a setback may have cost them their names. */
bool retries_check_sample(struct target_setup *setup, struct target *target);
/* Counts the postponed targets as changed, if what they wait for may be there. */
void retries_resume(struct target_setup *setup);
