/* Takes the slices of a capture, on a thread of its own, and passes them to every output. */
#pragma once

#include "serve/options.h"
#include "serve/slices.h"

struct service;

/*
 * Opens the outputs. Says why and returns NULL on failure. The signals that end dotprof, and
 * SIGUSR1, must be blocked by now.
 */
struct service *service_open(const struct serve_options *options, struct slices *slices);
/* Once the capture runs. Says why on failure. */
bool service_start(struct service *service);
/* If it was started, waits for the last slice. Flushes the outputs. Takes NULL. */
void service_close(struct service *service);
