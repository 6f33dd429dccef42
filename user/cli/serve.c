#include "base/file.h"
#include "cli/commands.h"
#include "cli/confinement.h"
#include "cli/endings.h"
#include "cli/exit_status.h"
#include "cli/help.h"
#include "cli/preflight.h"
#include "cli/serve_options.h"
#include "serve/service.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>

static bool watch(int set, int fd)
{
    return epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0 ||
           fail("cannot watch a descriptor: %s", strerror(errno));
}

static bool capture_for(struct service *service, const struct capture_options *options,
                        struct endings *endings, struct cuts *cuts)
{
    SCOPED_FD wake = epoll_create1(EPOLL_CLOEXEC);
    struct profile store = {0};
    struct capture *capture =
        watch(wake, endings->fd) && watch(wake, cuts->wake) ? capture_start(options, &store) : NULL;
    bool is_running = capture && service_start(service);
    if (is_running) {
        say("recording until SIGTERM");
        while (!endings_check(endings))
            capture_step(capture, cuts_make_due(cuts, capture), wake);
        say("stopping: %s", endings->is_signalled ? "a signal came" : "the last --pid has ended");
        cuts_make_last(cuts, capture, &store);
    }
    capture_free(capture);
    profile_free(&store);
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

    struct cuts cuts;
    struct endings endings = {.fd = -1, .signals = -1};
    struct service *service = NULL;
    bool is_done = cuts_open(&cuts) && preflight_check(&options->capture) &&
                   confine(&options->capture, needs_of(options)) &&
                   endings_open(&endings, &options->capture.scope) &&
                   (service = service_open(options, &cuts)) &&
                   capture_for(service, &options->capture, &endings, &cuts);
    service_close(service);
    endings_close(&endings);
    cuts_close(&cuts);
    return is_done ? STATUS_DONE : STATUS_FAILED;
}

static int serve_main(int count, char **words)
{
    struct serve_arguments arguments;
    int status = STATUS_USAGE;
    if (serve_arguments_read(count, words, &arguments))
        status = arguments.wants_help ? help_print(&serve_command) : run(&arguments.options);
    serve_arguments_free(&arguments);
    return status;
}

const struct command_spec serve_command = {
    .name = "serve",
    .usage = "[OPTIONS]",
    .summary = "Profile for good: serve over HTTP, write files, push to Pyroscope",
    .examples = "dotprof serve --listen 7117\n"
                "dotprof serve --comm Shop --output-dir profiles --dump-on 'gc-pause>200ms'\n"
                "DOTPROF_PUSH=http://pyroscope:4040 dotprof serve --label region=west\n",
    .groups = serve_option_groups,
    .operands = OPERANDS_NONE,
    .run = serve_main,
};
