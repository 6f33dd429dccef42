#include "runtimes/native_aot/native_aot.h"

#include "runtimes/dotnet_facts.h"
#include "runtimes/dotnet_host.h"
#include "runtimes/native_aot/aot_image.h"

static void describe(struct modules *modules, struct process *process, struct span path,
                     struct runtime_facts *facts)
{
    facts->deployment =
        span_contains(span_basename(path), ".so") ? "native library" : "native executable";
    dotnet_describe_gc(modules, process, facts);
}

static const char *check_names(struct process *process, struct mapped_module file)
{
    (void)process;
    struct aot_image image;
    const char *problem = aot_image_open(&image, &file.module->elf);
    if (!problem && !aot_image_names_methods(&image))
        problem = "it was published with StackTraceSupport=false, so only its symbols name its "
                  "methods; keep its .dbg file next to it or on --symbol-path";
    aot_image_close(&image);
    return problem;
}

static const struct runtime native_aot = {
    .name = "NativeAOT",
    .version = dotnet_version,
    .oldest_tested = 8,
    .newest_tested = NEWEST_TESTED_DOTNET,
    .can_be_guest = true,
    .lasting_thread = FINALIZER_THREAD,
    .namer = &native_aot_namer,
    .plan = native_aot_plan,
    .findings = &native_aot_findings,
    .describe = describe,
    .check_names = check_names,
    .checked_source = SOURCE_IMAGE,
    .sources = 1 << SOURCE_IMAGE,
};

static const struct module_kind kind = {&native_aot, &native_aot_file_namer, .hijacks = true,
                                        .lacks_epilogues = true, .breaks_c_conventions = true};

bool native_aot_is_in(const struct module *module)
{
    return module->kind == &kind;
}

static const struct module_kind *classify(const struct elf_image *file)
{
    return elf_image_section(file, "__managedcode").bytes.size ? &kind : NULL;
}

const struct runtime_family native_aot_family = {.classify = classify};
