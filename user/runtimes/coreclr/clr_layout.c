#include "runtimes/coreclr/clr_layout.h"

#include "base/allowance.h"

#include <jansson.h>

enum {
    OLDEST_VERSION = 6,
    LAST_ROW_VERSION = 10,
    MAX_OFFSET = 64 * 1024,
    OLD_ALLOCATION_CONTEXT = 88, /* in a thread, up to .NET 8 */
    OLD_THREAD_STATICS = 928,
    RENUMBERED_DESCRIPTOR = 2, /* .NET 11's, in which every contract starts again at 1 */
};

/* As in .NET 6. */
static const struct clr_layout base = {
    .fragment = {.next = 0, .begin = 8, .end = 16, .section = 24},
    .section = {.begin = 0, .end = 8, .next = 24, .flags = 40, .heap = 48, .module = 48},
    .heap = {.end = 24, .map_base = 32, .nibble_map = 40},
    .code_header = {.debug_info = 0, .method = 24, .function_count = 32, .functions = 36},
    .method = {.token = 0,
               .chunk_index = 2,
               .flags = 6,
               .alignment = 8,
               .arguments = 16,
               .argument_count = 26,
               .signature = 8,
               .signature_size = 16,
               .name = 24},
    .chunk = {.type = 0, .token_range = 18, .size = 24},
    .type = {.flags = 0,
             .base_size = 4,
             .flags2 = 8,
             .virtual_count = 12,
             .parent = 16,
             .module = 24,
             .auxiliary = 32,
             .class = 40,
             .instance_info = 48},
    .statics = {.size = 24, .references = 0, .values = 8},
    .thread_statics.array = 8,
    .map_table = 8,
    .class_fields = 24,
    .class_type = 16,
};

/* All that must be known by version. A 0 is supplied by the descriptor, which came with .NET 9. */
static const struct version_row {
    uint32_t token_bits, module_name, dynamic_metadata, parameter_type;
    uint32_t patchpoint_size, patchpoint_locals;
    enum il_map_format il_map_format;
} versions[] = {
    /* 6 */ {14, 8, 1736, 16, 20, 0, IL_MAP_NIBBLES},
    /* 7 */ {13, 256, 1688, 16, 32, 8, IL_MAP_NIBBLES},
    /* 8 */ {12, 264, 1688, 16, 32, 8, IL_MAP_NIBBLES},
    /* 9 */ {0, 0, 0, 0, 32, 8, IL_MAP_NIBBLES},
    /* 10 */ {0, 0, 0, 0, 40, 16, IL_MAP_PACKED},
    /* later */ {0, 0, 0, 0, 0, 0, IL_MAP_UNKNOWN},
};

/* Before the descriptor. */
static const struct old_row {
    uint32_t types, statics, store_slot, first_thread, next_thread, thread_id, thread_handle;
} old_versions[] = {
    /* 6 */ {648, 1256, 17, 160, 240, 432, 440},
    /* 7 */ {752, 1224, 17, 160, 232, 424, 432},
    /* 8 */ {752, 1224, 16, 160, 232, 424, 432},
};

#define FIELD(type, name, member)                                                                  \
    {                                                                                              \
        type, name, offsetof(struct clr_layout, member)                                            \
    }

static const struct {
    const char *type, *name; /* a type of NULL for a global; a name of "!" for a size */
    size_t member;
} fields[] = {
    FIELD("RangeSectionFragment", "Next", fragment.next),
    FIELD("RangeSectionFragment", "RangeBegin", fragment.begin),
    FIELD("RangeSectionFragment", "RangeEndOpen", fragment.end),
    FIELD("RangeSectionFragment", "RangeSection", fragment.section),
    FIELD("RangeSection", "RangeBegin", section.begin),
    FIELD("RangeSection", "RangeEndOpen", section.end),
    FIELD("RangeSection", "Flags", section.flags),
    FIELD("RangeSection", "HeapList", section.heap),
    FIELD("RangeSection", "R2RModule", section.module),
    FIELD("CodeHeapListNode", "EndAddress", heap.end),
    FIELD("CodeHeapListNode", "MapBase", heap.map_base),
    FIELD("CodeHeapListNode", "HeaderMap", heap.nibble_map),
    FIELD("RealCodeHeader", "DebugInfo", code_header.debug_info),
    FIELD("RealCodeHeader", "MethodDesc", code_header.method),
    FIELD("RealCodeHeader", "NumUnwindInfos", code_header.function_count),
    FIELD("RealCodeHeader", "UnwindInfos", code_header.functions),
    FIELD("MethodDesc", "Flags3AndTokenRemainder", method.token),
    FIELD("MethodDesc", "ChunkIndex", method.chunk_index),
    FIELD("MethodDesc", "Flags", method.flags),
    FIELD(NULL, "MethodDescAlignment", method.alignment),
    FIELD(NULL, "MethodDescTokenRemainderBitCount", method.token_bits),
    FIELD("InstantiatedMethodDesc", "PerInstInfo", method.arguments),
    FIELD("InstantiatedMethodDesc", "NumGenericArgs", method.argument_count),
    FIELD("StoredSigMethodDesc", "Sig", method.signature),
    FIELD("StoredSigMethodDesc", "cSig", method.signature_size),
    FIELD("DynamicMethodDesc", "MethodName", method.name),
    FIELD("MethodDesc", "!", async.method),
    FIELD("InstantiatedMethodDesc", "!", async.instantiated),
    FIELD("NonVtableSlot", "!", async.slot),
    FIELD("MethodImpl", "!", async.implementation),
    FIELD("NativeCodeSlot", "!", async.native_code),
    FIELD("AsyncMethodData", "Signature", async.signature),
    FIELD("MethodDescChunk", "MethodTable", chunk.type),
    FIELD("MethodDescChunk", "FlagsAndTokenRange", chunk.token_range),
    FIELD("MethodDescChunk", "!", chunk.size),
    FIELD("MethodTable", "MTFlags", type.flags),
    FIELD("MethodTable", "BaseSize", type.base_size),
    FIELD("MethodTable", "MTFlags2", type.flags2),
    FIELD("MethodTable", "NumVirtuals", type.virtual_count),
    FIELD("MethodTable", "ParentMethodTable", type.parent),
    FIELD("MethodTable", "Module", type.module),
    FIELD("MethodTable", "AuxiliaryData", type.auxiliary),
    FIELD("MethodTable", "EEClassOrCanonMT", type.class),
    FIELD("MethodTable", "PerInstInfo", type.instance_info),
    FIELD("Module", "Base", module.anchor),
    FIELD("Module", "DynamicMetadata", module.dynamic_metadata),
    FIELD("Module", "TypeDefToMethodTableMap", module.types),
    FIELD("ModuleLookupMap", "TableData", map_table),
    FIELD("DynamicStaticsInfo", "!", statics.size),
    FIELD("DynamicStaticsInfo", "GCStatics", statics.references),
    FIELD("DynamicStaticsInfo", "NonGCStatics", statics.values),
    FIELD("ThreadStaticsInfo", "!", thread_statics.size),
    FIELD("ThreadStaticsInfo", "NonGCTlsIndex", thread_statics.value_index),
    FIELD("ThreadLocalData", "NonCollectibleTlsArrayData", thread_statics.array),
    FIELD(NULL, "ThreadStore", thread.store_global),
    FIELD("ThreadStore", "FirstThreadLink", thread.first),
    FIELD("Thread", "LinkNext", thread.next),
    FIELD("Thread", "OSId", thread.id),
    FIELD("Thread", "Id", thread.managed_id),
    FIELD(NULL, "SyncTableEntries", sync.table_global),
    FIELD(NULL, "SyncBlockCache", sync.cache_global),
    FIELD("SyncBlockCache", "FreeSyncTableIndex", sync.entry_count),
    FIELD("SyncBlock", "Lock", sync.lock),
    FIELD("Thread", "GCHandle", thread.object_handle),
    FIELD("Thread", "ExposedObject", thread.object_handle),
    FIELD("Thread", "ThreadLocalDataPtr", thread.statics),
    FIELD("Thread", "RuntimeThreadLocals", thread.locals),
    FIELD("RuntimeThreadLocals", "AllocContext", thread.context),
    FIELD("EEAllocContext", "GCAllocationContext", thread.inner_context),
    FIELD("AsyncResumeInfo", "DiagnosticIP", resumed_code),
    FIELD("EEClass", "FieldDescList", class_fields),
    FIELD("EEClass", "MethodTable", class_type),
    FIELD("ParamTypeDesc", "TypeArg", parameter_type),
    FIELD(NULL, "ExecutionManagerCodeRangeMapAddress", code_map_global),
};

unsigned clr_major_version(const struct elf_image *runtime)
{
    static const char prefix[] = "@(#)Version ";
    /* It is in the data, which comes last. */
    uint64_t allowance = runtime->bytes.size;
    for (size_t i = runtime->segments.count; i-- > 0;) {
        const struct elf_segment *segment = &runtime->segments.items[i];
        struct span bytes = span_slice(runtime->bytes, segment->offset, segment->file_size);
        struct cursor cursor = cursor_at(bytes, span_find(bytes, prefix) + strlen(prefix));
        uint64_t major = cursor_decimal(&cursor);
        if (major > 0 && major < 100)
            return (unsigned)major;
        if (!spend(&allowance, bytes.size))
            break;
    }
    return 0;
}

bool clr_layout_for_version(unsigned major, struct clr_layout *layout)
{
    if (major < OLDEST_VERSION)
        return false;
    const struct version_row *row =
        &versions[(major <= LAST_ROW_VERSION ? major : LAST_ROW_VERSION + 1) - OLDEST_VERSION];
    *layout = base;
    layout->method.token_bits = row->token_bits;
    layout->module.anchor = row->module_name;
    layout->module.dynamic_metadata = row->dynamic_metadata;
    layout->parameter_type = row->parameter_type;
    layout->patchpoint_size = row->patchpoint_size;
    layout->patchpoint_locals = row->patchpoint_locals;
    layout->il_map_format = row->il_map_format;
    layout->has_relative_dac_table = major == 6;
    layout->has_section_list = major <= 7;
    layout->has_module_override = layout->has_metadata_buffer = major <= 8;
    if (!layout->has_section_list) {
        layout->section.flags = 16;
        layout->section.module = 32;
        layout->section.heap = 40;
    }
    layout->thread.old_statics = major == 9 ? OLD_THREAD_STATICS : 0;
    layout->has_packed_field_rows = major <= 7;
    layout->has_holder_id = major >= 8;
    layout->sync.index = major >= 8 ? 28 : 20;
    if (major - OLDEST_VERSION < COUNT_OF(old_versions)) {
        const struct old_row *old = &old_versions[major - OLDEST_VERSION];
        layout->module.types = old->types;
        layout->module.statics = old->statics;
        layout->thread.store_slot = old->store_slot;
        layout->thread.first = old->first_thread;
        layout->thread.next = old->next_thread;
        layout->thread.id = old->thread_id;
        layout->thread.object_handle = old->thread_handle;
        layout->thread.context = OLD_ALLOCATION_CONTEXT;
    }
    return true;
}

/* A value is a number or a string, alone or first in an array; a pointer's index is nested twice.
 */
static bool read_value(const json_t *value, uint32_t *number)
{
    for (int depth = 0; depth < 2 && json_is_array(value); depth++)
        value = json_array_get(value, 0);
    json_int_t found = json_is_integer(value) ? json_integer_value(value) : -1;
    if (json_is_string(value)) {
        struct cursor text = cursor_over(span_from(json_string_value(value)));
        cursor_accept(&text, "c"); /* a contract's version may be "c1" */
        found = (json_int_t)(span_starts_with(text.bytes, "0x") ? cursor_hex(&text)
                                                                : cursor_decimal(&text));
        found = text.failed ? -1 : found;
    }
    if (found >= 0 && found <= MAX_OFFSET)
        *number = (uint32_t)found;
    return found >= 0 && found <= MAX_OFFSET;
}

const char *clr_layout_apply_descriptor(struct span json, struct clr_layout *layout)
{
    json_t *root = json_loadb(json.data, json.size, JSON_DISABLE_EOF_CHECK, NULL);
    if (!root)
        return "its contract descriptor is not JSON";
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const json_t *owner = fields[i].type
                                  ? json_object_get(json_object_get(root, "types"), fields[i].type)
                                  : json_object_get(root, "globals");
        read_value(json_object_get(owner, fields[i].name),
                   (uint32_t *)((char *)layout + fields[i].member));
    }
    uint32_t version = 0, code_version = 1, type_version = 0, debug_version = 0;
    const json_t *contracts = json_object_get(root, "contracts");
    read_value(json_object_get(root, "version"), &version);
    read_value(json_object_get(contracts, "ExecutionManager"), &code_version);
    read_value(json_object_get(contracts, "RuntimeTypeSystem"), &type_version);
    read_value(json_object_get(contracts, "DebugInfo"), &debug_version);
    json_decref(root);
    bool is_renumbered = version == RENUMBERED_DESCRIPTOR;
    code_version += is_renumbered;
    layout->has_nibble_pointers = code_version == 2;
    layout->links_whole_threads = is_renumbered;
    if (is_renumbered)
        layout->il_map_format = debug_version == 1 ? IL_MAP_WIDE : IL_MAP_UNKNOWN;
    return version <= RENUMBERED_DESCRIPTOR && code_version <= 2 && type_version == 1
               ? NULL
               : "its data contracts are newer than this dotprof";
}
