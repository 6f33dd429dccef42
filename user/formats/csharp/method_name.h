/*
 * The one spelling of a managed frame, whichever source named it. The sources write:
 *   perf map, jitdump  instance void [App] Shop.Box`1[System.Int32]::Set(!0)[OptimizedTier1]
 *   r2rmap             Shop.Box`1[System.Int32]::Set(System.Int32)
 * and both become Shop.Box<int>.Set(int).
 */
#pragma once

#include "base/buffer.h"

/* Stands in the place of a tier, after the name of a runtime-async method's body. */
#define ASYNC_MARK "[async]"

struct method_name {
    struct buffer csharp;    /* the text itself if it is in neither style */
    struct span system_name; /* the text without its tier */
    struct span assembly;    /* empty if the text does not say */
};

/* The spans point into text. The caller frees name->csharp. */
void method_name_read(struct span text, struct method_name *name);
