/*
 * Reads what it can of the C# name in a NativeAOT symbol, for methods that the tables lack.
 * Shop_Shop_Cart__Total becomes Shop.Cart.Total(...). All punctuation has become underscores, so an
 * underscore in a type's own name reads as a dot.
 */
#pragma once

#include "runtimes/native_aot/aot_image.h"

/* Leaves *assembly empty if the symbol does not tell. */
void aot_symbol_add_csharp(const struct aot_image *image, struct span symbol, struct buffer *out,
                           struct span *assembly);
/* Whether it is of a method's variant that the runtime suspends. The tables do not tell. */
bool aot_symbol_is_async(struct span symbol);
