#include "system/proxy.h"

#include "base/allowance.h"
#include "base/clock.h"
#include "base/vector.h"
#include "system/channel.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIRST_REST SECOND
#define LONGEST_REST (64 * SECOND)
#define LIFETIME (60 * SECOND)
/* Answers that keep others waiting get a tenth of the time, after a first half second. */
#define USUAL_ANSWER MILLISECOND
#define TIME_SHARE 10
#define LARGEST_DEBT (5 * SECOND)

enum {
    CHANNEL_FD = 0,
    LIFELINE_FD = 1,
};

struct child {
    int pid, channel;
    int lifeline; /* the kernel kills the child when this is closed, however dotprof ends */
    int64_t born_at;
};

/* A subject that was slow, or a child that has yet to be reaped. */
struct record {
    uint64_t subject;
    int pid; /* of the child that got no answer, until it has died; or 0 */
    int64_t rest, rests_until, paid_off_at;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(struct child) idle;
static VECTOR(struct record) records;

static _Noreturn void serve(int channel, int lifeline)
{
    static struct proxy_question question;
    static char data[PROXY_DATA_SIZE];
    prctl(PR_SET_NAME, "dotprof-proxy");
    if (dup2(channel, CHANNEL_FD) < 0 || dup2(lifeline, LIFELINE_FD) < 0 ||
        syscall(SYS_close_range, LIFELINE_FD + 1, ~0U, 0) != 0 ||
        fcntl(LIFELINE_FD, F_SETOWN, getpid()) != 0 || fcntl(LIFELINE_FD, F_SETSIG, SIGKILL) != 0 ||
        fcntl(LIFELINE_FD, F_SETFL, O_ASYNC) != 0)
        _exit(EXIT_FAILURE);
    for (struct packet in = {.head = &question, .head_size = sizeof(question)};
         channel_receive(CHANNEL_FD, &in) == 0;) {
        struct proxy_answer answer = {.fd = -1};
        memcpy(question.fds, in.fds, sizeof(question.fds));
        question.task(&question, &answer, data);
        close_fd(&in.fds[0]);
        close_fd(&in.fds[1]);
        struct packet out = {&answer,     data,           sizeof(answer),
                             answer.size, answer.fd >= 0, {answer.fd}};
        channel_send(CHANNEL_FD, &out, 0);
        close_fd(&answer.fd);
    }
    _exit(EXIT_SUCCESS);
}

/* 0, or a negative errno. */
static int start(struct child *child)
{
    int channel[2] = {-1, -1}, lifeline[2] = {-1, -1};
    bool is_open = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) == 0 &&
                   pipe2(lifeline, O_CLOEXEC) == 0;
    int pid = is_open ? fork() : -1, error = pid < 0 ? -errno : 0;
    if (pid == 0)
        serve(channel[1], lifeline[0]);
    *child = (struct child){pid, channel[0], lifeline[1], clock_now()};
    close_fd(&channel[1]);
    close_fd(&lifeline[0]);
    if (error) {
        close_fd(&child->channel);
        close_fd(&child->lifeline);
    }
    return error;
}

/* The functions from here to proxy_ask run under the lock. NULL when out of memory. */
static struct record *record_of(uint64_t subject, bool adds)
{
    VECTOR_FOR_EACH (record, &records)
        if (subject && record->subject == subject)
            return record;
    return adds && VECTOR_PUSH(&records, (struct record){.subject = subject})
               ? &records.items[records.count - 1]
               : NULL;
}

static bool is_stuck(struct record *record)
{
    if (record->pid && waitpid(record->pid, NULL, WNOHANG) != 0)
        record->pid = 0;
    return record->pid;
}

/* A child that cannot be killed stands for its subject, so that no other meets the same end. */
static void end(struct child child, uint64_t subject)
{
    close_fd(&child.channel);
    close_fd(&child.lifeline);
    struct record *record = record_of(subject, true);
    if (record && is_stuck(record))
        record = record_of(0, true);
    if (record)
        record->pid = child.pid;
}

static bool is_left_alone(uint64_t subject)
{
    struct record *record = record_of(subject, false);
    int64_t now = clock_now();
    return record && (is_stuck(record) || now < record->rests_until ||
                      record->paid_off_at - now > LARGEST_DEBT);
}

static void charge(struct patience patience, int64_t wait, bool has_answered)
{
    int64_t now = clock_now(), cost = patience.is_shared ? wait - USUAL_ANSWER : 0;
    struct record *record = record_of(patience.subject, !has_answered || cost > 0);
    if (!record)
        return;
    add_debt(&record->paid_off_at, now, cost * TIME_SHARE);
    record->rest = has_answered                  ? 0
                   : record->rest < LONGEST_REST ? FIRST_REST + 2 * record->rest
                                                 : record->rest;
    record->rests_until = now + record->rest;
}

/* 0, or a negative errno. */
static int exchange(struct child child, const struct proxy_question *question, int64_t longest,
                    struct proxy_answer *answer, char *room)
{
    struct packet out = {.head = (void *)question,
                         .head_size =
                             offsetof(struct proxy_question, text) + strlen(question->text) + 1,
                         .fd_count = 1 + (question->fds[1] >= 0),
                         .fds = {question->fds[0], question->fds[1]}};
    struct packet in = {answer, room, sizeof(*answer), room ? PROXY_DATA_SIZE : 0, 0, {0}};
    if (channel_send(child.channel, &out, 0) != 0)
        return -EAGAIN;
    if (poll(&(struct pollfd){.fd = child.channel, .events = POLLIN}, 1,
             (int)(longest / MILLISECOND)) != 1)
        return -ETIMEDOUT;
    int error = channel_receive(child.channel, &in);
    answer->fd = in.fds[0];
    return error == -EPIPE ? -EAGAIN : error;
}

int64_t proxy_ask(struct patience patience, const struct proxy_question *question,
                  struct proxy_answer *answer, struct buffer *data)
{
    *answer = (struct proxy_answer){.fd = -1};
    char *room = data ? buffer_reserve(data, PROXY_DATA_SIZE) : NULL;
    if (question->fds[0] < 0 || (data && !room))
        return question->fds[0] < 0 ? -EBADF : -ENOMEM;
    struct child child = {0};
    pthread_mutex_lock(&lock);
    int error = is_left_alone(patience.subject) ? -ETIMEDOUT : 0;
    if (!error && idle.count)
        child = idle.items[--idle.count];
    pthread_mutex_unlock(&lock);
    if (error || (!child.pid && (error = start(&child))))
        return error;

    int64_t asked_at = clock_now();
    error = exchange(child, question, patience.longest, answer, room);
    pthread_mutex_lock(&lock);
    charge(patience, clock_now() - asked_at, error != -ETIMEDOUT);
    if (error || !VECTOR_PUSH(&idle, child))
        end(child, error == -ETIMEDOUT ? patience.subject : 0);
    pthread_mutex_unlock(&lock);
    if (!error && data)
        buffer_commit(data, answer->size);
    return error ? error : answer->result;
}

void proxy_sweep(void)
{
    int64_t now = clock_now();
    size_t kept = 0;
    pthread_mutex_lock(&lock);
    VECTOR_FOR_EACH (child, &idle) {
        if (!kept && now - child->born_at < LIFETIME)
            idle.items[kept++] = *child;
        else
            end(*child, 0);
    }
    idle.count = kept;
    kept = 0;
    VECTOR_FOR_EACH (record, &records)
        if (is_stuck(record) || now < record->rests_until + record->rest ||
            now < record->paid_off_at)
            records.items[kept++] = *record;
    records.count = kept;
    pthread_mutex_unlock(&lock);
}
