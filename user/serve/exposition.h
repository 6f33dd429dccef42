/* Prometheus's text format. */
#pragma once

#include "base/buffer.h"
#include "model/event_table.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* `type` is counter, gauge or histogram. */
void exposition_add_family(struct buffer *out, const char *name, const char *type,
                           const char *help);
/* `labels` may be empty. */
void exposition_add_value(struct buffer *out, const char *name, const char *labels, double value);
/* The same for the total of a sample type. A time is given in seconds. */
void exposition_add_total(struct buffer *out, const char *name, const char *labels,
                          enum value_id id, int64_t total);
/* Adds key="value" to a list of labels, unless the value is empty. */
void exposition_add_label(struct buffer *labels, const char *key, const char *value);
