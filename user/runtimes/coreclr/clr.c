#include "runtimes/coreclr/clr.h"

#define DESCRIPTOR_MAGIC 0x0043414443434e44

enum {
    MAX_DESCRIPTOR_SIZE = 1 << 20,
    /* Offsets in the contract descriptor. */
    DESCRIPTOR_JSON_SIZE = 12,
    DESCRIPTOR_JSON = 16,
    DESCRIPTOR_POINTERS = 32,
};

/* An index of 0 is none. */
static uint64_t find_global(const struct clr *clr, uint64_t descriptor, uint64_t index)
{
    uint64_t pointers = clr_pointer(clr, descriptor + DESCRIPTOR_POINTERS);
    return index ? clr_pointer(clr, pointers + index * sizeof(uint64_t)) : 0;
}

uint64_t clr_dac_variable(const struct clr *clr, uint64_t slot)
{
    if (!clr->layout.has_relative_dac_table)
        return clr_pointer(clr, clr->dac_table + slot * sizeof(uint64_t));
    uint64_t offset = clr_uint(clr, clr->dac_table + slot * sizeof(uint32_t), sizeof(uint32_t));
    return offset ? clr->bias + offset : 0;
}

static const char *read_descriptor(struct clr *clr, uint64_t descriptor)
{
    SCOPED_BUFFER(json);
    size_t size = clr_uint(clr, descriptor + DESCRIPTOR_JSON_SIZE, 4);
    if (clr_pointer(clr, descriptor) != DESCRIPTOR_MAGIC || size > MAX_DESCRIPTOR_SIZE ||
        !remote_add_bytes(&clr->memory, clr_pointer(clr, descriptor + DESCRIPTOR_JSON), size,
                          &json))
        return "its contract descriptor cannot be read";
    const char *problem = clr_layout_apply_descriptor(buffer_span(&json), &clr->layout);
    clr->code_map = find_global(clr, descriptor, clr->layout.code_map_global);
    clr->thread_store = find_global(clr, descriptor, clr->layout.thread.store_global);
    clr->sync_table = find_global(clr, descriptor, clr->layout.sync.table_global);
    clr->sync_cache = find_global(clr, descriptor, clr->layout.sync.cache_global);
    return problem;
}

const char *clr_open(struct clr *clr, const struct elf_image *runtime, uint64_t bias)
{
    uint64_t descriptor = elf_image_export(runtime, "DotNetRuntimeContractDescriptor");
    unsigned major = clr_major_version(runtime);
    clr->is_arm64 = runtime->machine == EM_AARCH64;
    clr->code_map = clr->thread_store = clr->sync_table = clr->sync_cache = 0;
    if (!clr_layout_for_version(major || !descriptor ? major : UINT32_MAX, &clr->layout))
        return "its runtime is older than .NET 6, or does not say its version";
    const char *problem = descriptor ? read_descriptor(clr, bias + descriptor) : NULL;
    if (problem)
        return problem;
    if (clr->layout.method.token_bits - 1 >= 16 || !clr->layout.module.anchor)
        return "its runtime does not describe its own layout";

    clr->bias = bias;
    clr->dac_table = bias + elf_image_export(runtime, "g_dacTable");
    if (!clr->code_map)
        clr->code_map = clr_dac_variable(clr, 0);
    if (clr->layout.thread.store_slot)
        clr->thread_store = clr_dac_variable(clr, clr->layout.thread.store_slot);
    return clr->code_map ? NULL : "its runtime does not tell where its code is";
}
