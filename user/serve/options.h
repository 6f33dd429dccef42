/* Where `dotprof serve` sends what it captures. Times are in nanoseconds; a NULL text is unset. */
#pragma once

#include "capture/options.h"
#include "export/pyroscope.h"

#include <netinet/in.h>

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct listen_options {
    union socket_address address; /* zeroed for none */
    const char *token_file;
    int64_t history;
};

struct file_options {
    const char *directory;
    int64_t interval;
    int64_t max_age;
    bool spares_earlier_files; /* that age holds only for the files that this run has written */
    uint64_t max_size;
};

struct push_options {
    const char *url, *user, *password_file, *tenant, *ca_file;
    int64_t interval, timeout;
    uint64_t queue_size;
    enum service_naming naming;
};

/* A zero is off. */
struct dump_options {
    const char *directory;
    int64_t longest_pause;
    uint64_t cpu_percent;
    uint64_t throttled_percent; /* of the periods */
    uint64_t memory_percent;    /* of the limit */
    bool on_induced_gc, on_starvation, on_throttling;
    int64_t interval; /* the least between two that a condition sets off */
};

struct serve_options {
    struct capture_options capture;
    bool allows_sessions;
    struct listen_options listen;
    struct file_options files;
    struct push_options push;
    struct dump_options dumps;
};
