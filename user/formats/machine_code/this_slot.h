/* Finds where a managed method's prologue stores its first argument, on x86-64 and arm64. */
#pragma once

#include "base/cursor.h"

enum {
    THIS_SLOT_REACH = 256, /* bytes of code */
};

struct this_slot {
    int32_t words;   /* from the frame pointer */
    uint32_t stored; /* the offset just after the store; 0 if there is none */
};

struct this_slot this_slot_find(struct span code, bool is_arm64);
/* Whether x86 code starts as that of on-stack replacement does. */
bool this_slot_is_inherited(struct span code);
