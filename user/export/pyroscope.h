/* Turns a profile into requests for Pyroscope's push API that are within its default limits. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

#define PYROSCOPE_PUSH_PATH "/push.v1.PusherService/Push"

enum {
    MAX_PUSHED_ENDPOINTS = 100, /* of one service, in one interval */
};

enum service_naming {
    BY_WORKLOAD,  /* the label service_name first */
    BY_CONTAINER, /* NAMESPACE/CONTAINER first */
};

/* May take the bytes, which are failed if memory ran out. */
typedef void pyroscope_sink(void *context, const char *service, struct buffer *request);

/*
 * A request holds one event of one service, because the server can accept a part of a request with
 * several and still answer with an error. The profile gains strings and locations. Returns how many
 * endpoints were beyond the limit, and went under "other".
 */
size_t pyroscope_encode(struct profile *profile, enum service_naming naming, pyroscope_sink *sink,
                        void *context);
/* The size that the server's rate limit counts: the profile's, once inflated. */
uint64_t pyroscope_request_weight(struct span request);
