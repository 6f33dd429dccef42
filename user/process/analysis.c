#include "process/analysis.h"

struct analysis {
    struct job job;
    struct modules *modules;
    struct module *module; /* held */
    const struct module_data_kind *kind;
    struct module copy; /* with a handle and data of its own */
};

static void run(struct job *job)
{
    struct analysis *analysis = (struct analysis *)job;
    if (elf_image_open(analysis->copy.bytes, &analysis->copy.elf))
        module_data(&analysis->copy, analysis->kind);
    elf_image_close(&analysis->copy.elf);
}

static void finish(struct job *job)
{
    struct analysis *analysis = (struct analysis *)job;
    module_take_data(analysis->module, &analysis->copy);
    analysis->module->is_being_analysed = false;
    analysis->modules->analyses_running--;
    module_release(analysis->module);
    free(analysis);
}

void analysis_start(struct modules *modules, const struct module *module,
                    const struct module_data_kind *kind)
{
    static const struct job_kind job_kind = {run, finish, 4, 1, false};
    struct analysis *analysis;
    if (module->is_being_analysed || module_has_data(module, kind) ||
        !(analysis = malloc(sizeof(*analysis))))
        return;
    *analysis =
        (struct analysis){.job = {&job_kind, module->id, NULL},
                          .modules = modules,
                          .module = (struct module *)module_hold(module),
                          .kind = kind,
                          .copy = {.bytes = module->bytes, .is_elf = true, .kind = module->kind}};
    analysis->module->is_being_analysed = true;
    modules->analyses_running++;
    workers_submit(modules->workers, &analysis->job);
}
