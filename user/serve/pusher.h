/* Sends profiles to a Pyroscope server. */
#pragma once

#include "profile/profile.h"
#include "serve/delivery_queue.h"
#include "serve/options.h"
#include "system/http_client.h"

struct pusher {
    const struct push_options *options;
    struct buffer url, host, tenant_header;
    struct http_client client;
    struct delivery_queue *queue;
    bool has_folded; /* endpoints, and said so */
};

/* Says why on failure. The server need not be up. */
bool pusher_open(struct pusher *pusher, const struct push_options *options);
/* Queues its parts. The profile is of no further use. */
void pusher_add(struct pusher *pusher, struct profile *profile);
/* As delivery_queue_close. Takes a zeroed one. */
bool pusher_close(struct pusher *pusher, int64_t deadline);
