/* Names the chains that a process has pending, and tells what each waits for. */
#pragma once

#include "symbols/async_namer.h"

struct pending_reader;

/* It may be NULL. */
void pending_reader_free(struct pending_reader *pending);
enum pending_result pending_read(struct process_names *names, struct pending_query *query);
