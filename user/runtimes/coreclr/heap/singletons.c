/*
 * The services that a container of dependency injection has made once, for good. The shortest way
 * to them from a true root leads through whatever happens to know the container, such as a socket.
 */
#include "runtimes/coreclr/heap/heap_reading.h"

#include "formats/assembly/members.h"
#include "runtimes/coreclr/clr_fields.h"

#define INJECTION "Microsoft.Extensions.DependencyInjection."

enum {
    MOST_SINGLETONS = 64 * 1024,
    MOST_CONTAINERS = 16, /* more are a leak, whose holder matters */
};

void singletons_learn_type(struct singletons *singletons, const struct clr *clr,
                           struct heap_type *type)
{
    uint32_t token;
    const struct metadata *metadata =
        type->run_count && !type->item_size ? clr_type_metadata(clr, type->handle, &token) : NULL;
    struct span name = metadata ? metadata_string(metadata, token, TYPE_NAME) : span_from("");
    if (span_is(name, "ServiceProvider") &&
        clr_type_is(clr, type->handle, INJECTION "ServiceProvider"))
        singletons->container = type;
    if (span_ends_with(name, "CallSite") &&
        clr_find_base(clr, type->handle, INJECTION "ServiceLookup.ServiceCallSite"))
        type->singleton_offset = clr_field_offset(clr, type->handle, "<Value>k__BackingField");
}

void singletons_add(struct singletons *singletons, uint64_t call_site)
{
    if (singletons->call_sites.count < MOST_SINGLETONS)
        (void)VECTOR_PUSH(&singletons->call_sites, call_site);
}

bool singletons_are_roots(const struct singletons *singletons)
{
    int64_t count = 0;
    for (size_t i = 0; singletons->container && i <= OLDEST_SMALL_GENERATION; i++)
        count += singletons->container->counted[i].objects;
    return count <= MOST_CONTAINERS;
}
