/* A small library with the tables that name CoreCLR's entries, as a single-file host has them. */
#include <stdint.h>

#define KEPT __attribute__((used))
#define FUNCTION(name, number)                                                                     \
    KEPT static void name(void)                                                                    \
    {                                                                                              \
        work = number;                                                                             \
    }
#define FCALL(flags, function, name) (void *)(flags), (void *)(function), name

KEPT static const char version[] = "@(#)Version 10.0.12";
static volatile int work;

FUNCTION(collect, 1)
FUNCTION(shared, 2)
FUNCTION(crowded, 3)
FUNCTION(enter, 4)
FUNCTION(new_object, 5)
FUNCTION(new_array, 6)
FUNCTION(throw_object, 7)
FUNCTION(new_object_slowly, 8)
FUNCTION(new_string, 9)
FUNCTION(compile, 10)

KEPT static const struct {
    const char *name;
    void (*function)(void);
} qcalls[] = {{"Thread_Poll", shared}, {"GCInterface_Collect", collect},
              {"A", crowded},          {"B", crowded},
              {"C", crowded},          {"D", crowded}};

static const void *const monitor_calls[] = {FCALL(2, enter, "Enter"), "a signature",
                                            FCALL(0, shared, "Pulse"), (void *)1};
static const void *const string_calls[] = {FCALL(0, 0, "FastAllocateString"), (void *)1};
KEPT static const void *const classes[] = {"Monitor", "System.Threading", monitor_calls,
                                           "String",  "System",           string_calls};

KEPT static const char *const helper_names[] = {
    "CORINFO_HELP_UNDEF",           "CORINFO_HELP_NEWFAST",     "CORINFO_HELP_NEWSFAST",
    "CORINFO_HELP_NEWARR_1_DIRECT", "CORINFO_HELP_NEWARR_1_VC", "CORINFO_HELP_THROW"};
KEPT static const void *const helpers[] = {
    0, (void *)new_object, (void *)1, (void *)new_array, (void *)2, (void *)throw_object};
static void (*volatile dynamic_helpers[])(void) = {new_object, new_array};
static void (*volatile string_allocator)(void);

KEPT static void set_helper(unsigned slot, void (*function)(void))
{
    dynamic_helpers[slot] = function;
}

KEPT static void assign_fcall(void (*function)(void), int index)
{
    string_allocator = index ? 0 : function;
}

KEPT __attribute__((naked)) static void new_object_fast(void)
{
    __asm__("jmp new_object_slowly");
}

KEPT static void install(void)
{
    set_helper(0, new_object_fast);
    assign_fcall(new_string, 0);
}

KEPT __attribute__((naked)) static void get_version(void)
{
    __asm__("movups version(%rip), %xmm0; movups %xmm0, (%rsi); ret");
}

KEPT static const void *const jit_table[] = {0, 0, (void *)compile, (void *)collect,
                                             (void *)get_version};
