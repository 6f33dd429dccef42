/*
 * Respells Mono's names as C#. From
 *   long Shop.Box`1<T_REF>:Map<single> (T_REF,single)
 * it makes Shop.Box<__Canon>.Map<float>(__Canon, float).
 */
#pragma once

#include "base/buffer.h"

/* A method, a wrapper or a trampoline. The type of the result may be left out. */
void mono_name_add_method(struct buffer *csharp, struct span text);
void mono_name_add_type(struct buffer *csharp, struct span text);
