/* What a type means to a chain of awaits, and where its fields are. */
#pragma once

#include "bpf/abi/async.h"
#include "runtimes/coreclr/clr.h"

#define SERVICES "System.Runtime.CompilerServices."
#define LOCALS "System.Threading.AsyncLocalValueMap+"
#define CONNECTION_TYPE "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Http.HttpProtocol"
#define REQUEST_LOOP "ProcessRequests"

struct type_facts {
    struct async_type type;
    uint64_t machine; /* the type of the state machine that it is or holds; or 0 */
    bool is_as_base;  /* a chain goes on from it as from its nearest base that is taught early */
    bool lacks_field; /* so that it is taught as ASYNC_OTHER */
};

/* False if it is no type, or its metadata is not at hand. */
bool type_facts_read(const struct clr *clr, uint64_t type, struct type_facts *facts);
/* Whether a TypeDef's instances are worth teaching before a sample has met them. */
bool type_facts_are_likely_wanted(const struct metadata *metadata, uint32_t type);

/* As the facts have it: 0 if it is too large. */
static inline uint16_t short_offset(uint32_t offset)
{
    return offset <= UINT16_MAX ? (uint16_t)offset : 0;
}
