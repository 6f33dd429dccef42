/*
 * The traces of recent records, by their content. Most samples repeat an earlier one, and finding
 * that here costs less than counting it in BPF does.
 */
#pragma once

#include "bpf/abi/records.h"
#include "model/model.h"

/* A zeroed one is empty. It holds no trace, so it must be cleared before the model is swept. */
struct trace_cache {
    struct cached_trace *entries; /* or NULL */
    uint64_t clearings;
};

/* A hash of 128 bits, with a secret seed. */
struct trace_key {
    uint64_t halves[2];
};

/* `generation` is that of the process's code. */
struct trace_key trace_cache_key(const struct trace_cache *cache, const struct sample_key *key,
                                 struct span words, uint32_t generation);
/* A zeroed one if it is not there. */
struct trace trace_cache_find(const struct trace_cache *cache, struct trace_key key);
/* It may take another's place. */
void trace_cache_add(struct trace_cache *cache, struct trace_key key, struct trace trace);
void trace_cache_clear(struct trace_cache *cache);
void trace_cache_free(struct trace_cache *cache);
