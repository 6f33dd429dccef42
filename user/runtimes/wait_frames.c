#include "runtimes/wait_frames.h"

#include "base/text.h"
#include "runtimes/known_frames.h"

#define THREADING "System.Threading."

/* The prefixes are separated by blanks. */
struct rule {
    enum wait_kind kind;
    const char *prefixes;
};

/* After "runtime: ". */
static const struct rule entry_rules[] = {
    {WAIT_LOCK, "Monitor.Enter Monitor.ReliableEnter Monitor.TryEnter Monitor_Enter "
                "Monitor_TryEnter CORINFO_HELP_MON_ENTER"},
    {WAIT_GC, "GC CORINFO_HELP_NEW CORINFO_HELP_BOX CORINFO_HELP_POLL_GC CORINFO_HELP_STOP_FOR_GC "
              "String.FastAllocateString String_StrAlloc RhpNew RhpGc"},
    {WAIT_SLEEP, "Thread.Sleep ThreadNative_Sleep"},
    {WAIT_OTHER, "Monitor.ObjWait Monitor_Wait WaitHandle Thread.Join ThreadNative_Join"},
};

static const struct rule managed_rules[] = {
    {WAIT_LOCK,
     THREADING "Monitor.Enter " THREADING "Monitor.ReliableEnter " THREADING
               "Monitor.TryEnter " THREADING "Monitor.try_enter " THREADING "Lock. " THREADING
               "ReaderWriterLock " THREADING "SpinLock. " THREADING "LowLevelLock."},
    {WAIT_GC, "System.GC."},
    {WAIT_IDLE, THREADING "LowLevelLifoSemaphore.Wait " THREADING "LowLevelLifoSemaphore.Block"},
    {WAIT_SEMAPHORE, THREADING "SemaphoreSlim."},
    {WAIT_TASK, THREADING "Tasks.Task.SpinThenBlockingWait " THREADING
                          "Tasks.Task.InternalWait " THREADING "Tasks.Task.Wait"},
    {WAIT_SLEEP, THREADING "Thread.Sleep " THREADING "SpinWait."},
    {WAIT_OTHER,
     THREADING "Monitor.Wait " THREADING "Monitor.ObjWait " THREADING "Condition. " THREADING
               "WaitHandle. " THREADING "WaitSubsystem. " THREADING
               "ManualResetEventSlim. " THREADING "Thread.Join"},
};

static const struct rule native_rules[] = {
    {WAIT_LOCK, "pthread_mutex_lock __pthread_mutex_lock ___pthread_mutex_lock "
                "pthread_mutex_timedlock pthread_rwlock_ JIT_MonEnter JIT_MonReliableEnter "
                "JIT_MonTryEnter AwareLock::Enter mono_monitor_enter mono_monitor_try_enter"},
    {WAIT_GC, "WKS:: SVR:: Thread::RareDisablePreemptiveGC sgen_"},
    {WAIT_SEMAPHORE, "sem_wait sem_timedwait sem_clockwait __new_sem_wait"},
};

/* Parts of the names of the kernel's functions. */
static const struct rule kernel_rules[] = {
    {WAIT_SLEEP, "nanosleep sys_pause"},
    {WAIT_LOCK, "sys_flock fcntl_setlk"},
    {WAIT_IO,
     "vfs_read vfs_write sys_read sys_write sys_recv sys_send sys_accept sys_connect "
     "sys_poll sys_ppoll sys_select sys_pselect epoll_ sys_open fsync sys_sync io_uring sys_io_ "
     "sys_splice filemap_ folio_wait swap_"},
};

/* Those of one frame agree. WAIT_KIND_COUNT if none applies. */
static enum wait_kind apply(const struct rule *rules, size_t count, struct span name)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts_with_any(name, rules[i].prefixes))
            return rules[i].kind;
    return WAIT_KIND_COUNT;
}

static enum wait_kind kind_in_kernel(struct span name)
{
    for (; name.size; name = span_after(name, span_find(name, "_") + 1)) {
        enum wait_kind kind = apply(kernel_rules, COUNT_OF(kernel_rules), name);
        if (kind != WAIT_KIND_COUNT)
            return kind;
    }
    return WAIT_KIND_COUNT;
}

/* What the frames up to the class library's caller say. */
struct evidence {
    enum wait_kind by_kernel, by_call; /* WAIT_KIND_COUNT for nothing */
    bool is_final;                     /* by_call holds, whoever the callers are */
    bool takes_work;                   /* from a queue */
    bool is_runtimes_loop;             /* of a thread that waits for timers, files and the like */
    struct span caller;                /* the first managed frame outside the class library */
    bool is_at_signal;                 /* the last frame is libc's, and has called the runtime */
    bool has_managed, has_runtime, has_application, is_truncated;
};

static void add_call(struct evidence *evidence, enum wait_kind kind)
{
    if (evidence->is_final || evidence->caller.size || kind == WAIT_KIND_COUNT ||
        (kind == WAIT_OTHER && evidence->by_call != WAIT_KIND_COUNT))
        return;
    evidence->by_call = kind;
    evidence->is_final = kind == WAIT_LOCK || kind == WAIT_GC || kind == WAIT_IDLE;
}

static void add_managed(struct evidence *evidence, struct span name, struct span file)
{
    /* The runtime stops managed code with a signal. Such a thread waits past the pause's end. */
    if (evidence->is_at_signal && !evidence->has_managed && evidence->by_kernel != WAIT_IO)
        evidence->by_call = WAIT_GC;
    evidence->is_final |= evidence->by_call == WAIT_GC;
    evidence->has_managed = true;
    if (frame_is_stub(name))
        return;
    evidence->has_application |= !frame_is_framework(name, file);
    if (!evidence->caller.size && !frame_is_class_library(name))
        evidence->caller = name;
    add_call(evidence, apply(managed_rules, COUNT_OF(managed_rules), name));
    /* These wait for a task or an event, which stands for a socket or a file. */
    if (evidence->by_call != WAIT_KIND_COUNT &&
        text_starts_with_any(name, "System.Net. System.IO."))
        add_call(evidence, WAIT_IO);
    if (evidence->caller.size)
        return;
    evidence->takes_work |=
        span_contains(name, "BlockingCollection<") && span_contains(name, ">.TryTake");
    evidence->is_runtimes_loop |= text_starts_with_any(
        name,
        THREADING "PortableThreadPool.GateThread. " THREADING "PortableThreadPool.WaitThread. "
                  "System.IO.FileSystemWatcher. System.Net.Sockets.SocketAsyncEngine.EventLoop");
}

static struct evidence read_frames(const struct blocked_thread *thread)
{
    struct evidence evidence = {WAIT_KIND_COUNT, WAIT_KIND_COUNT, .is_final = false};
    bool follows_runtime = false;
    for (size_t i = 0; i < thread->frame_count; i++) {
        for (frame_id id = thread->frames[i]; id;) {
            struct frame frame = model_frame(thread->model, id);
            struct span name = model_text(thread->model, frame.name);
            struct span file = span_basename(model_text(thread->model, frame.file));
            evidence.has_runtime |=
                frame_is_runtimes_own(name, file) || span_starts_with(file, "libSystem.Native");
            evidence.is_truncated |= span_is(name, "[truncated]");
            if (span_starts_with(file, "[kernel") && evidence.by_kernel == WAIT_KIND_COUNT)
                evidence.by_kernel = kind_in_kernel(name);
            else if (file_is_managed(file))
                add_managed(&evidence, name, file);
            else if (frame_is_entry(name))
                add_call(&evidence, apply(entry_rules, COUNT_OF(entry_rules),
                                          span_after(name, span_find(name, " ") + 1)));
            else if (!evidence.has_managed)
                add_call(&evidence, apply(native_rules, COUNT_OF(native_rules), name));
            evidence.is_at_signal =
                follows_runtime &&
                text_starts_with_any(file, "libc.so libc- libpthread ld-musl [vdso");
            follows_runtime = frame_is_runtimes_own(name, file);
            id = frame.inlined_into;
        }
    }
    return evidence;
}

/* The first thread waits so for the whole life of a service. */
static bool awaits_the_end(struct span caller)
{
    return span_contains(caller, ".<Main>(") ||
           text_starts_with_any(
               caller, "Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.Run( "
                       "Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.WaitFor "
                       "Microsoft.AspNetCore.Builder.WebApplication.Run( "
                       "Microsoft.AspNetCore.Hosting.WebHostExtensions.Run(");
}

/* Whether the thread only waits for something to do. */
static bool is_idle(const struct blocked_thread *thread, const struct evidence *evidence,
                    enum wait_kind kind)
{
    if (thread->has_request || kind == WAIT_LOCK)
        return false;
    if (!evidence->has_managed)
        return !evidence->is_truncated && !thread_is_pool_worker(thread->name) &&
               (evidence->has_runtime || span_starts_with(thread->name, ".NET "));
    if (kind == WAIT_TASK)
        return awaits_the_end(evidence->caller);
    if (evidence->is_runtimes_loop || thread_is_pool_worker(thread->name))
        return evidence->is_runtimes_loop;
    return evidence->takes_work ||
           (kind == WAIT_OTHER && !evidence->has_application && !evidence->is_truncated);
}

enum wait_kind wait_kind_of(const struct blocked_thread *thread)
{
    struct evidence evidence = read_frames(thread);
    enum wait_kind kind = evidence.by_call != WAIT_KIND_COUNT     ? evidence.by_call
                          : evidence.by_kernel == WAIT_IO         ? WAIT_IO
                          : thread->began_in_pause                ? WAIT_GC
                          : evidence.by_kernel != WAIT_KIND_COUNT ? evidence.by_kernel
                                                                  : WAIT_OTHER;
    if (is_idle(thread, &evidence, kind))
        return WAIT_IDLE;
    return evidence.takes_work ? WAIT_OTHER : kind;
}

struct span waiting_method(const struct model *model, stack_id stack)
{
    size_t count;
    const frame_id *frames = model_stack(model, stack, &count);
    struct span nearest = span_from("");
    for (size_t i = 0; i < count; i++) {
        struct frame frame = model_frame(model, frames[i]);
        struct span name = model_text(model, frame.name);
        struct span file = span_basename(model_text(model, frame.file));
        if (file_is_managed(file) && !frame_is_framework(name, file))
            return name;
        if (!nearest.size && file_is_managed(file) &&
            !text_starts_with_any(name, "System.Diagnostics.Tracing. " THREADING "Lock. " THREADING
                                        "Monitor."))
            nearest = name;
    }
    return nearest;
}

bool stack_can_hold_a_lock(const struct model *model, stack_id stack)
{
    size_t count;
    const frame_id *frames = model_stack(model, stack, &count);
    for (size_t i = 0; i < count; i++) {
        struct frame frame = model_frame(model, frames[i]);
        if (frame_is_collector(model_text(model, frame.name)))
            return false;
        if (file_is_managed(model_text(model, frame.file)))
            return true;
    }
    return false;
}
