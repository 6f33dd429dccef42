/* Reads an endpoint of ASP.NET Core: its route, and the method that handles it. */
#pragma once

#include "bpf/abi/async.h"
#include "runtimes/coreclr/clr.h"

#define PROPERTY(name) "<" name ">k__BackingField"

enum {
    MAX_ROUTE_UNITS = 4 * MAX_ROUTE_WORDS,
};

/* Of a route of this length, by no more than so many of its first UTF-16 units. */
uint64_t endpoint_route_hash(struct span units, uint64_t length);

/*
 * Adds a route such as "/orders/{id}", and sets *handler to a method's descriptor or 0. False if
 * the object is no longer the endpoint whose route has this hash.
 */
bool endpoint_read(const struct clr *clr, uint64_t endpoint, uint64_t route_hash,
                   struct buffer *route, uint64_t *handler);
