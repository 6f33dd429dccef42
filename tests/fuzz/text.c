/* Targets for texts, logs and messages. */
#include "base/text.h"

#include "formats/assembly/deps_json.h"
#include "formats/assembly/r2rmap.h"
#include "formats/csharp/type_name.h"
#include "formats/diagnostics/ipc.h"
#include "formats/jitlog/jitdump.h"
#include "formats/jitlog/perf_map.h"
#include "process/address_space.h"
#include "process/container_names.h"
#include "process/cpu_limit.h"
#include "process/memory_map.h"
#include "process/procfs.h"
#include "process/thread_stacks.h"
#include "process/workload.h"
#include "runtimes/coreclr/clr_layout.h"
#include "runtimes/dotnet_host.h"
#include "runtimes/mono/mono_launch.h"
#include "runtimes/mono/mono_name.h"
#include "runtimes/native_aot/aot_symbol.h"
#include "system/mounts.h"
#include "tests/fuzz/fuzz.h"

/* A log that is read while it grows must come out as one that is read at once. */
static void compare_and_free(struct code_log *whole, struct code_log *pieces)
{
    assert(whole->records.count == pieces->records.count);
    assert(span_equals(buffer_span(&whole->names), buffer_span(&pieces->names)));
    for (size_t i = 0; i < whole->records.count; i += fuzz_stride(whole->records.count)) {
        const struct code_record *record = &whole->records.items[i];
        const char *name = code_log_find(whole, record->start, record->time);
        fuzz_touch(span_from(name ? name : ""));
    }
    code_log_free(whole);
    code_log_free(pieces);
}

TARGET(perf_map, AS_STREAM)
{
    struct code_log whole = {0}, pieces = {0};
    uint64_t refused = 0;
    /* Only where a read starts may there be a byte-order mark. */
    size_t cut = span_contains(bytes, "\xef\xbb\xbf") ? 0 : bytes.size / 2;
    perf_map_problem(bytes);
    perf_map_read(bytes, &whole, &refused);
    size_t used = perf_map_read(span_head(bytes, cut), &pieces, &refused);
    perf_map_read(span_after(bytes, used), &pieces, &refused);
    compare_and_free(&whole, &pieces);
}

TARGET(jitdump, IN_PLACE)
{
    struct code_log whole = {0}, pieces = {0};
    struct jitdump at_once = {0}, growing = {0};
    jitdump_read(&at_once, bytes, &whole);
    jitdump_read(&growing, span_head(bytes, bytes.size / 2), &pieces);
    jitdump_read(&growing, span_after(bytes, growing.offset), &pieces);
    assert(at_once.offset == growing.offset);
    compare_and_free(&whole, &pieces);
}

TARGET(r2rmap, AS_STREAM)
{
    SCOPED_BUFFER(problem);
    struct r2rmap map = {0};
    bool is_read = r2rmap_read(bytes, &map, &problem);
    assert(is_read == !problem.size);
    symbol_table_free(&map.methods);
}

TARGET(names, AS_STREAM)
{
    /* Metadata with one assembly, named Kiosk. */
    static const char scopes[] = "\xfd\xdf\xad\xde\x02\x0c\x00\x10\x0aKiosk";
    static const struct aot_image image = {.tables[AOT_METADATA].bytes = {scopes, sizeof(scopes)}};
    SCOPED_BUFFER(text);
    struct span assembly;
    buffer_add(&text, bytes);
    fuzz_respell(&text);
    type_name_add_csharp(&text, bytes);
    mono_name_add_method(&text, bytes);
    mono_name_add_type(&text, bytes);
    aot_symbol_add_csharp(&image, bytes, &text, &assembly);
}

TARGET(text, AS_STREAM)
{
    SCOPED_BUFFER(once);
    SCOPED_BUFFER(twice);
    text_add_printable(&once, bytes);
    text_add_printable(&twice, buffer_span(&once));
    assert(span_equals(buffer_span(&once), buffer_span(&twice)));
    for (size_t i = 0; i < once.size; i++)
        assert((uint8_t)once.data[i] >= ' ' && once.data[i] != 0x7f);
    text_add_utf16(&once, bytes);
}

TARGET(descriptor, AS_STREAM)
{
    struct clr_layout layout = {0};
    clr_layout_apply_descriptor(bytes, &layout);
}

static void touch_file(void *context, struct span file, bool is_project)
{
    (void)context, (void)is_project;
    fuzz_touch(file);
}

TARGET(deps_json, AS_STREAM)
{
    deps_json_read(bytes, touch_file, NULL);
}

TARGET(ipc, AS_STREAM)
{
    uint64_t value = 0, later_value = 0;
    enum ipc_reply early = ipc_read_reply(span_head(bytes, bytes.size / 2), &value);
    enum ipc_reply later = ipc_read_reply(bytes, &later_value);
    assert(early == IPC_INCOMPLETE || (early == later && value == later_value));
}

TARGET(procfs, AS_STREAM)
{
    struct address_space space = {0};
    struct intern paths = {0};
    struct labels labels = {0};
    struct container_mounts mounts = container_mounts_read(bytes);
    struct span point = {0}, rest = {0};
    struct memory_map map = {0};
    memory_map_parse(&map, bytes);
    VECTOR_FREE(&map.areas);
    thread_stack_pointer(bytes);
    memory_figure_read(bytes, "VmRSS:", 1024);
    own_cgroup_locate(own_cgroup_find(bytes, "cpu"), bytes, &point, &rest);
    cpu_limit_read_stat(&(struct cpu_limit){0}, bytes);
    const struct span found[] = {point,
                                 rest,
                                 mounts.pod_uid,
                                 mounts.name,
                                 mounts.storage,
                                 mounts.own_files,
                                 workload_of(bytes),
                                 mount_read(bytes).type,
                                 mount_read(bytes).options,
                                 container_id_of(bytes),
                                 pod_uid_of(bytes),
                                 dotnet_application_name(bytes),
                                 mono_application_name(bytes)};
    for (size_t i = 0; i < COUNT_OF(found); i++)
        fuzz_touch(found[i]);
    container_names_from_pod_log(bytes, "1", &labels);
    container_names_from_log(bytes, "1", &labels);
    container_names_from_storage(bytes, "1", &labels);
    container_names_from_config_end(bytes, &labels);
    address_space_read(&space, bytes, true, &paths);
    labels_free(&labels);
    address_space_free(&space);
    intern_free(&paths);
}
