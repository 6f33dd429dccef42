/*
 * A small library with all that dotprof seeks in CoreCLR's and Mono's. It seeds the targets for
 * those files, of which the real ones are too large to fuzz.
 */
#include <stdint.h>

#define KEPT __attribute__((used))
#define TEN(x) x, x, x, x, x, x, x, x, x, x

KEPT static char version[] = "@(#)Version 10.0.12";
KEPT static const char dotnet_version[] = "10.0.12";
static const char *volatile logged;
static volatile uint64_t settings[2], allocated[2], exceptions;

static const char json[] = "{\"types\":{\"Module\":{\"Base\":[8,\"pointer\"]}},"
                           "\"globals\":{\"MethodDescTokenRemainderBitCount\":\"0xc\"},"
                           "\"contracts\":{\"ExecutionManager\":2,\"RuntimeTypeSystem\":\"c1\"}}";
uint64_t code_map[256];
void *g_dacTable[] = {code_map};
struct {
    char magic[8];
    uint32_t flags, size;
    const char *json;
    uint64_t count;
    void *pointers;
} DotNetRuntimeContractDescriptor = {"DNCCDAC", 1, sizeof(json) - 1, json, 1, g_dacTable};

__attribute__((section("__tracepoints_strings"))) static const char event[] =
    "DotNETRuntime:GCStart_V2";
__attribute__((section("__tracepoints"))) static volatile struct {
    const char *name;
    uint64_t state, probes;
} tracepoint = {event, 0, 0};

KEPT static uint64_t write_event(void)
{
    return tracepoint.state ? tracepoint.probes : 0;
}

static volatile uint64_t triggered, started, thrown;

KEPT static uint64_t add_event(int provider, int id, int keywords, int event_version)
{
    return exceptions + (uint64_t)(provider + id + keywords + event_version);
}

KEPT static void add_events(void)
{
    triggered = add_event(0, 35, 1, 0);
    started = add_event(0, 1, 1, 2);
    thrown = add_event(0, 80, 1, 1);
    __asm__ volatile(".fill 2048, 1, 0x90");
}

KEPT static uint64_t write_thrown(void)
{
    __asm__ volatile(".fill 80, 1, 0x90");
    return thrown;
}

KEPT static uint64_t fire_thrown(void)
{
    return write_thrown() + 1;
}

KEPT static uint64_t get_index(void)
{
    return settings[0];
}

KEPT static uint64_t get_generation(void)
{
    return settings[1];
}

KEPT static uint64_t get_allocated(void)
{
    return allocated[0] + allocated[1];
}

KEPT static uint64_t get_exceptions(void)
{
    return exceptions;
}

KEPT static uint64_t begin(void)
{
    logged = "{ =========== BEGINGC %d";
    return settings[0];
}

KEPT static uint64_t request(int64_t generation)
{
    allocated[0] = (uint64_t)generation * 1000;
    __asm__ volatile(".fill 400, 1, 0x90");
    return begin() + 1;
}

KEPT static uint64_t collect(void)
{
    return request((int64_t)exceptions) + 1;
}

KEPT static uint64_t other(void)
{
    logged = "What generation is this?";
    return 0;
}

KEPT static uint64_t (*const heap[])(void) = {
    TEN(other), TEN(other), other,         other,      other,     other,          other,
    other,      other,      get_allocated, collect,    other,     other,          other,
    other,      other,      other,         other,      other,     get_generation, other,
    get_index,  TEN(other), TEN(other),    TEN(other), TEN(other)};

KEPT static const struct {
    uint64_t (*function)(void);
    const char *name;
} internal_call = {get_exceptions, "GetExceptionCount"};

/* Mono's root domain points to its table of code, which points back. */
static void *domain[2];
static uint64_t chunk[4] = {UINT64_C(1) << 32};
static void *table[] = {domain, (void *)1, chunk};
static void *domain[2] = {0, table};
static void *domain_list[] = {domain, domain};
static void *volatile root_domain = domain;
static volatile struct {
    void **items;
    uint16_t count;
} domains = {domain_list, 2};

KEPT void *mono_get_root_domain(void)
{
    return root_domain;
}

KEPT void *mono_domain_get_by_id(int id)
{
    return id < domains.count ? domains.items[id] : 0;
}

KEPT const char *mono_get_runtime_build_info(void)
{
    return "6.12.0.1";
}
