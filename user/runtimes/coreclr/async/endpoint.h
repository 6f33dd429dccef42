/* Reads an endpoint of ASP.NET Core: its route, and the method that handles it. */
#pragma once

#include "runtimes/coreclr/clr.h"

/*
 * Adds a route such as "/orders/{id}", and sets *handler to a method's descriptor or 0. False if
 * the object is no longer the endpoint whose route has this hash.
 */
bool endpoint_read(const struct clr *clr, uint64_t endpoint, uint64_t route_hash,
                   struct buffer *route, uint64_t *handler);
