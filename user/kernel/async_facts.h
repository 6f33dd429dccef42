/* Teaches BPF what bpf/abi/async.h describes, and takes it back when a process ends. */
#pragma once

#include "base/id_map.h"
#include "bpf/abi/async.h"
#include "kernel/programs.h"

/* Of one process. `programs` and `pid` are set, and the rest starts zeroed. */
struct async_facts {
    struct programs *programs;
    int pid;
    struct id_map taught[FACT_KINDS]; /* each id, by itself */
    bool has_process;
    bool is_full; /* something could not be taught */
};

/* As struct async_method has them, but for a whole method. */
struct async_code {
    uint64_t start, size;
    uint32_t stored;
    int32_t slot;
    enum async_role role;
    bool is_replacement;
};

void async_facts_free(struct async_facts *facts);
/* Whether facts that no sample has asked for yet may take more room. */
bool async_facts_have_spare_room(const struct async_facts *facts);

void async_facts_set_process(struct async_facts *facts, const struct async_process *process);
void async_facts_add_code(struct async_facts *facts, struct async_code code);
void async_facts_add_type(struct async_facts *facts, uint64_t handle, struct async_type type);
/* `threads` has the record of each by its id, and replaces the ones before. */
void async_facts_set_threads(struct async_facts *facts, const struct id_map *threads);
