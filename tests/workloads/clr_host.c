/*
 * clr_host FRAMEWORK_DIRECTORY APP.dll: a native host whose threads exit one after another.
 * It answers each line of input with "done":
 *   exit    the thread that reads exits, and the next oldest takes over
 *   load    loads the runtime's library
 *   begin   starts the runtime, with no application
 *   start   starts the runtime if need be, and runs the application on a new thread
 * The application then reads the input. From there on, SIGUSR1 has the meaning of "exit".
 */
#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    THREADS = 3,
    PATH_SIZE = 4096,
};

typedef int initialize_function(const char *program, const char *domain_name, int count,
                                const char **keys, const char **values, void **host,
                                unsigned *domain);
typedef int execute_function(void *host, unsigned domain, int count, const char **arguments,
                             const char *assembly, unsigned *status);

static const char *framework, *application;
static void *runtime, *host;
static unsigned domain;
static bool is_started;
static pthread_t threads[THREADS];
static sigset_t exit_signal;

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "clr_host: %s failed\n", what);
        exit(1);
    }
}

static void load(void)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "%s/libcoreclr.so", framework);
    runtime = dlopen(path, RTLD_NOW);
    require(runtime, path);
}

static void *execute(void *unused)
{
    (void)unused;
    unsigned status = 1;
    execute_function *function = (execute_function *)dlsym(runtime, "coreclr_execute_assembly");
    require(function(host, domain, 0, NULL, application, &status) == 0, application);
    exit((int)status);
}

static void begin(void)
{
    char pattern[PATH_SIZE], *assemblies;
    size_t size;
    glob_t found;
    snprintf(pattern, sizeof(pattern), "%s/*.dll", framework);
    FILE *list = open_memstream(&assemblies, &size);
    require(list && glob(pattern, 0, NULL, &found) == 0, pattern);
    for (size_t i = 0; i < found.gl_pathc; i++)
        fprintf(list, "%s:", found.gl_pathv[i]);
    fclose(list);

    const char *keys[] = {"TRUSTED_PLATFORM_ASSEMBLIES", "NATIVE_DLL_SEARCH_DIRECTORIES"};
    const char *values[] = {assemblies, framework};
    initialize_function *function = (initialize_function *)dlsym(runtime, "coreclr_initialize");
    require(function(application, "host", 2, keys, values, &host, &domain) == 0, "the start");
}

static void start(void)
{
    if (!host)
        begin();
    pthread_t thread;
    require(pthread_create(&thread, NULL, execute, NULL) == 0, "a thread");
    is_started = true;
}

/* `older` is the thread to wait for, or NULL. */
static void *take_turn(void *older)
{
    if (older) {
        pthread_join(*(pthread_t *)older, NULL);
        puts("done");
    }
    for (char line[16]; !is_started;) {
        require(fgets(line, sizeof(line), stdin), "the input");
        if (strcmp(line, "exit\n") == 0)
            pthread_exit(NULL);
        if (strcmp(line, "load\n") == 0) {
            load();
            puts("done");
        } else if (strcmp(line, "begin\n") == 0) {
            begin();
            puts("done");
        } else {
            start(); /* the application answers "ready" */
        }
    }
    sigwait(&exit_signal, &(int){0});
    pthread_exit(NULL);
}

int main(int count, char **arguments)
{
    require(count == 3, "the arguments");
    framework = arguments[1];
    application = arguments[2];
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    sigemptyset(&exit_signal);
    sigaddset(&exit_signal, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &exit_signal, NULL);
    threads[0] = pthread_self();
    for (int i = 1; i < THREADS; i++)
        require(pthread_create(&threads[i], NULL, take_turn, &threads[i - 1]) == 0, "a thread");
    puts("ready");
    take_turn(NULL);
}
