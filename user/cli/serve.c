#include "base/stderr_queue.h"
#include "cli/commands.h"
#include "cli/confinement.h"
#include "cli/exit_status.h"
#include "cli/options/help.h"
#include "cli/options/serve_options.h"
#include "cli/preflight.h"
#include "cli/stop_conditions.h"
#include "serve/service.h"
#include "system/file.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>

static bool add_to_set(int set, int fd)
{
    return epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0 ||
           fail("cannot watch a descriptor: %s", strerror(errno));
}

static bool capture_for(struct service *service, const struct capture_options *options,
                        struct stop_conditions *stop, struct slices *slices)
{
    SCOPED_FD wake = epoll_create1(EPOLL_CLOEXEC);
    struct capture *capture = add_to_set(wake, stop->fd) && add_to_set(wake, slices->wake)
                                  ? capture_start(options, stop->fd)
                                  : NULL;
    bool is_running = capture && service_start(service);
    if (is_running) {
        say("recording until SIGTERM");
        while (!stop_conditions_check(stop))
            capture_step(capture, slices_make_due(slices, capture), wake);
        say("stopping: %s", stop->is_signalled ? "a signal came" : "the last --pid has ended");
        slices_make_last(slices, capture);
    }
    capture_free(capture);
    return is_running;
}

static struct needs needs_of(const struct serve_options *options)
{
    const union socket_address *address = &options->listen.address;
    unsigned port =
        ntohs(address->any.sa_family == AF_INET6 ? address->v6.sin6_port : address->v4.sin_port);
    return (struct needs){.writes_files = true, /* at SIGUSR1, if at no other time */
                          .listens = address->any.sa_family != 0,
                          .listens_on_low_port = port && port < IPPORT_RESERVED,
                          .pushes = options->push.url != NULL};
}

static int run(struct serve_options *options)
{
    sigset_t dump_signal;
    sigemptyset(&dump_signal);
    sigaddset(&dump_signal, SIGUSR1);
    sigprocmask(SIG_BLOCK, &dump_signal, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);

    struct slices slices;
    struct stop_conditions stop = {.fd = -1, .signals = -1};
    struct service *service = NULL;
    bool is_done = slices_open(&slices) && preflight_check(&options->capture) &&
                   confine(&options->capture, needs_of(options)) &&
                   stop_conditions_open(&stop, &options->capture.scope) &&
                   (service = service_open(options, &slices)) &&
                   capture_for(service, &options->capture, &stop, &slices);
    service_close(service);
    stop_conditions_close(&stop);
    slices_close(&slices);
    return is_done ? STATUS_DONE : STATUS_FAILED;
}

static int serve_main(int count, char **words)
{
    struct serve_arguments arguments;
    int status = STATUS_USAGE;
    stderr_queue_open(); /* the log may be stuck since before this start */
    if (serve_arguments_read(count, words, &arguments))
        status = arguments.wants_help ? help_print(&serve_command) : run(&arguments.options);
    serve_arguments_free(&arguments);
    return status;
}

const struct command_spec serve_command = {
    .name = "serve",
    .usage = "[OPTIONS]",
    .summary = "Profile continuously: serve over HTTP, write files, push to Pyroscope",
    .examples = "dotprof serve --listen 7117\n"
                "dotprof serve --comm Shop --output-dir profiles --dump-on 'gc-pause>200ms'\n"
                "DOTPROF_PUSH=http://pyroscope:4040 dotprof serve --label region=west\n",
    .groups = serve_option_groups,
    .operands = OPERANDS_NONE,
    .run = serve_main,
};
