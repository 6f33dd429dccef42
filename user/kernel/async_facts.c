#include "kernel/async_facts.h"

#include "kernel/skeleton.h"

enum {
    MOST_OF_A_PROCESS = MAX_ASYNC_FACTS - MAX_ASYNC_FACTS / 4,
    MAX_METHOD_GRANULES = 1024,
};

static int facts_map(const struct async_facts *facts)
{
    return bpf_map__fd(facts->programs->bpf->maps.async_facts);
}

static struct fact_key key_of(const struct async_facts *facts, enum fact_kind kind, uint64_t id)
{
    return (struct fact_key){(uint32_t)facts->pid, kind, id};
}

static size_t count_own(const struct async_facts *facts)
{
    return facts->taught[FACT_CODE].count + facts->taught[FACT_TYPE].count +
           facts->taught[FACT_THREAD].count;
}

static void put(struct async_facts *facts, struct fact_key key, const union async_fact *fact)
{
    if (!key.id)
        return;
    struct id_map *taught = &facts->taught[key.kind];
    bool is_new = !id_map_get(taught, key.id);
    if (is_new && (count_own(facts) >= MOST_OF_A_PROCESS || !id_map_put(taught, key.id, key.id))) {
        facts->is_full = true;
    } else if (bpf_map_update_elem(facts_map(facts), &key, fact, BPF_ANY) == 0) {
        facts->programs->async_fact_count += is_new;
    } else if (is_new) {
        id_map_remove(taught, key.id);
        facts->is_full = true;
    }
}

/* Of one kind, all that `kept` does not have. */
static void forget(struct async_facts *facts, enum fact_kind kind, const struct id_map *kept)
{
    struct id_map left = {0};
    size_t position = 0;
    for (uint64_t id; (id = id_map_next(&facts->taught[kind], &position));) {
        struct fact_key key = key_of(facts, kind, id);
        if (id_map_get(kept, id) && id_map_put(&left, id, id))
            continue;
        bpf_map_delete_elem(facts_map(facts), &key);
        facts->programs->async_fact_count--;
    }
    id_map_free(&facts->taught[kind]);
    facts->taught[kind] = left;
}

void async_facts_free(struct async_facts *facts)
{
    if (facts->has_process)
        bpf_map_delete_elem(bpf_map__fd(facts->programs->bpf->maps.async_processes), &facts->pid);
    facts->has_process = false;
    id_map_free(&facts->threads);
    for (enum fact_kind kind = 0; kind < FACT_KINDS; kind++)
        forget(facts, kind, &(struct id_map){0});
}

bool async_facts_have_spare_room(const struct async_facts *facts)
{
    return facts->programs->async_fact_count < MAX_ASYNC_FACTS / 2;
}

void async_facts_set_process(struct async_facts *facts, const struct async_process *process)
{
    facts->has_process |=
        bpf_map_update_elem(bpf_map__fd(facts->programs->bpf->maps.async_processes), &facts->pid,
                            process, BPF_ANY) == 0;
    facts->is_full |= !facts->has_process;
}

static uint16_t offset_in(uint64_t granule, uint64_t address)
{
    uint64_t start = granule * CODE_GRANULE;
    return address < start ? 0 : address - start < CODE_GRANULE ? address - start : CODE_GRANULE;
}

static void add_to_granule(struct async_facts *facts, uint64_t granule, struct async_code code)
{
    struct fact_key key = key_of(facts, FACT_CODE, granule);
    struct async_method part = {.begin = offset_in(granule, code.start),
                                .end = offset_in(granule, code.start + code.size),
                                .stored = offset_in(granule, code.start + code.stored),
                                .slot = (int16_t)code.slot,
                                .role = (uint8_t)code.role,
                                .is_replacement = code.is_replacement};
    union async_fact fact;
    memset(&fact, 0, sizeof(fact));
    if (id_map_get(&facts->taught[FACT_CODE], granule))
        bpf_map_lookup_elem(facts_map(facts), &key, &fact);
    for (size_t i = 0; i < METHODS_PER_GRANULE; i++) {
        if (!fact.methods[i].end || fact.methods[i].begin == part.begin) {
            fact.methods[i] = part;
            put(facts, key, &fact);
            return;
        }
    }
}

void async_facts_add_code(struct async_facts *facts, struct async_code code)
{
    uint64_t first = code.start / CODE_GRANULE, last = (code.start + code.size - 1) / CODE_GRANULE;
    if (last - first >= MAX_METHOD_GRANULES || code.slot != (int16_t)code.slot)
        return;
    for (uint64_t granule = first; granule <= last; granule++)
        add_to_granule(facts, granule, code);
}

void async_facts_add_type(struct async_facts *facts, uint64_t handle, struct async_type type)
{
    union async_fact fact;
    memset(&fact, 0, sizeof(fact));
    fact.type = type;
    put(facts, key_of(facts, FACT_TYPE, handle), &fact);
}

void async_facts_set_threads(struct async_facts *facts, struct id_map threads)
{
    forget(facts, FACT_THREAD, &threads);
    union async_fact fact;
    memset(&fact, 0, sizeof(fact));
    size_t position = 0;
    for (struct id_entry entry; (entry = id_map_next_entry(&threads, &position)).value;) {
        fact.thread = entry.value;
        if (id_map_get(&facts->threads, entry.key) != entry.value ||
            !id_map_get(&facts->taught[FACT_THREAD], entry.key))
            put(facts, key_of(facts, FACT_THREAD, entry.key), &fact);
    }
    id_map_free(&facts->threads);
    facts->threads = threads;
}
