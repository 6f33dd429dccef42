/* mono_host LIBRARY ASSEMBLY: runs an assembly in a Mono that it loads as a library. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    void *library = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!library)
        return 2;
    void (*read_config)(const char *) = dlsym(library, "mono_config_parse");
    void *(*start)(const char *) = dlsym(library, "mono_jit_init");
    void *(*open_assembly)(void *, const char *) = dlsym(library, "mono_domain_assembly_open");
    int (*run)(void *, void *, int, char **) = dlsym(library, "mono_jit_exec");
    if (!run) { /* a stand-in, which only has to stay loaded */
        puts("ready");
        fflush(stdout);
        return getchar() != EOF;
    }
    read_config(NULL);
    void *domain = start(arguments[2]);
    return run(domain, open_assembly(domain, arguments[2]), 1, arguments + 2);
}
