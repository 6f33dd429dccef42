#include "runtimes/runtimes.h"

#include "process/mapped_files.h"
#include "process/procfs.h"
#include "runtimes/coreclr/coreclr.h"
#include "runtimes/mono/mono.h"
#include "runtimes/native_aot/native_aot.h"
#include "system/file.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* The first that knows a file has it. */
static const struct runtime_family *const families[] = {&native_aot_family, &coreclr_family,
                                                        &mono_family};

const struct module_kind *runtimes_classify(const struct elf_image *file)
{
    const struct module_kind *kind = NULL;
    for (size_t i = 0; i < COUNT_OF(families) && !kind; i++)
        kind = families[i]->classify(file);
    return kind;
}

static bool is_usual_place(const struct mapping *mapping)
{
    struct span name = span_basename(mapping_path(mapping));
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (families[i]->library && span_starts_with(name, families[i]->library))
            return true;
    return mapping->is_opened || !(span_contains(name, ".so") || span_ends_with(name, ".dll"));
}

static struct found_runtime find(struct modules *modules, struct process *process, bool is_quick)
{
    struct found_runtime found = {0};
    VECTOR_FOR_EACH (mapping, &process->code.mappings) {
        const struct module *module =
            !is_quick || is_usual_place(mapping) ? modules_open(modules, process, mapping) : NULL;
        const struct runtime *runtime = module ? module->kind->runtime : NULL;
        uint64_t bias;
        if (runtime && mapping_elf_bias(mapping, &bias) &&
            (!found.runtime || (found.runtime->can_be_guest && !runtime->can_be_guest)))
            found = (struct found_runtime){runtime, {module, bias}, mapping_path(mapping)};
    }
    return found;
}

struct found_runtime runtime_find(struct modules *modules, struct process *process)
{
    return find(modules, process, false);
}

struct found_runtime runtime_find_quickly(struct modules *modules, struct process *process)
{
    return find(modules, process, true);
}

bool runtimes_show_in_threads(int directory)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (families[i]->thread_name && procfs_has_thread(directory, families[i]->thread_name))
            return true;
    return false;
}

static const struct runtime_family *launched_by(struct span program)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (families[i]->is_launcher && families[i]->is_launcher(program))
            return families[i];
    return NULL;
}

void runtimes_find_application(struct process *process)
{
    const struct runtime_family *family = launched_by(span_from(process->comm));
    if (process->application[0] || !family)
        return;
    SCOPED_FD directory = procfs_open(process->pid);
    SCOPED_BUFFER(arguments);
    if (!procfs_read(directory, "cmdline", &arguments))
        process_count_failure(process, -errno);
    struct span name = family->application_name(buffer_span(&arguments));
    snprintf(process->application, sizeof(process->application), "%.*s", SPAN_ARGS(name));
}

void runtimes_prepare_launch(char *const *command, unsigned events)
{
    const struct runtime_family *family =
        command ? launched_by(span_basename(span_from(command[0]))) : NULL;
    if (family && family->prepare_launch)
        family->prepare_launch(events);
}

static bool find_program(const char *name, char real[PATH_MAX])
{
    const char *search = getenv("PATH");
    if (strchr(name, '/'))
        return realpath(name, real);
    for (struct cursor places = cursor_over(span_from(search ? search : ""));
         cursor_left(&places);) {
        SCOPED_BUFFER(path);
        struct span place = cursor_until(&places, ':');
        buffer_printf(&path, "%.*s/%s", SPAN_ARGS(place), name);
        if (access(buffer_text(&path), X_OK) == 0)
            return realpath(buffer_text(&path), real);
    }
    return false;
}

void runtimes_add_likely_files(const char *name, struct intern *paths)
{
    char program[PATH_MAX];
    if (!find_program(name, program))
        return;
    intern_add(paths, span_from(program));
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (families[i]->add_likely_files)
            families[i]->add_likely_files(span_from(program), paths);
}

const char *runtime_version_problem(struct found_runtime found)
{
    const struct runtime *runtime = found.runtime;
    struct cursor version = cursor_over(runtime->version(&found.file.module->elf));
    uint64_t major = cursor_decimal(&version);
    if (!runtime->newest_tested ||
        (major >= runtime->oldest_tested && major <= runtime->newest_tested))
        return NULL;
    return major > runtime->newest_tested
               ? "it is newer than the versions that this dotprof was tested with, so names and "
                 "events may be missing; read a capture's notes, and try a newer dotprof"
               : "dotprof was not tested with it, so names and events may be missing; read a "
                 "capture's notes";
}

static bool writes_log(const struct runtime *runtime, const struct process *process,
                       enum name_source source)
{
    struct jit_logs logs;
    struct notes ignored = {0};
    jit_logs_init(&logs, source == SOURCE_PERF_MAP, source == SOURCE_JITDUMP);
    logs.dialect = runtime->namer->logs;
    jit_logs_search(&logs, process, &ignored);
    bool is_found = jit_logs_are_open(&logs);
    jit_logs_close(&logs);
    notes_free(&ignored);
    return is_found;
}

const char *runtime_source_problem(struct found_runtime found, struct process *process,
                                   enum name_source source)
{
    const struct runtime *runtime = found.runtime;
    if (LOG_SOURCES >> source & 1 && !writes_log(runtime, process, source))
        return source == SOURCE_PERF_MAP ? runtime->no_perf_map : runtime->no_jitdump;
    if (source != runtime->checked_source)
        return NULL;
    const char *problem = runtime->check_names(process, found.file);
    return problem && process->memory_is_denied
               ? "its memory cannot be read without CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"
               : problem;
}
