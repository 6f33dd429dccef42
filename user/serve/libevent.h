/* libevent's `struct event` would clash with our `enum event`, so here it is `struct watch`. */
#pragma once

#define event watch
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#undef event
