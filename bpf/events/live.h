/*
 * Follows sampled objects as a weak handle would, within each GC's pause. No object is added then,
 * since the threads that allocate are suspended. docs/internals/memory.md has the method.
 */
#pragma once

#include "bpf/abi/live.h"
#include "bpf/events/gc_settings.h"
#include "bpf/sample.h"

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct followed_heap));
} followed_heaps SEC(".maps");

enum {
    EXACT_SLOTS = LIST_SLOTS / 2,
    SLOTS_PER_DOUBLING = LIST_SLOTS / 32,
    MOST_HELD = LIST_SLOTS - LIST_SLOTS / 8,
    LOWEST_BAR = 200 * 1024,
    SLOT_TRIES = 96,
    NEARBY_TRIES = 8,
    /* The GC's. */
    OLDEST = 2,
    CONTEXT_IS_MARKING = 24,
    REGION_GENERATION = 3,
    REGION_STAYS = 4,
    BRICK_SHIFT = 12,
    NODE_GAP = -32,
    NODE_MOVE = -24, /* its low two bits are flags */
    NODE_CHILDREN = -16,
    NODE_IS_LEFT = 2,
    LARGE_OBJECT_MOVE = -16,
    DEEPEST_TREE = 24,
    MOST_BRICKS = 16,
};

static __always_inline struct followed_heap *heap_of(const struct probe_meter *meter, __u32 pid)
{
    __u32 index = meter->followed_heap - 1;
    struct followed_heap *heap = bpf_map_lookup_elem(&followed_heaps, &index);
    return heap && pid && heap->pid == pid ? heap : NULL;
}

/* As a list fills, a sample below a rising bar is kept only by chance, and stands for the bar. */
static __always_inline bool pass_bar(struct sample_record *sample, __u64 held)
{
    __u64 bar =
        held < EXACT_SLOTS ? 0 : (__u64)LOWEST_BAR << (held - EXACT_SLOTS) / SLOTS_PER_DOUBLING;
    __u64 size = sample->key.object_size;
    if (sample->weights.bytes < bar) {
        if (bpf_get_prandom_u32() % bar >= sample->weights.bytes)
            return false;
        sample->weights.bytes = bar;
    }
    sample->weights.objects = (sample->weights.bytes + bpf_get_prandom_u32() % size) / size;
    return true;
}

/* Young objects stay together where they can, so that a young GC visits few blocks. */
__noinline int claim_next_slot(struct object_list *list, __u64 tries)
{
    if (!list)
        return -1;
    __u64 slot = (tries < NEARBY_TRIES ? list->cursor + 1 : bpf_get_prandom_u32()) % LIST_SLOTS;
    struct followed_object *object = &list->objects[slot];
    list->cursor = slot;
    if (object->users)
        return -1;
    __sync_fetch_and_add(&object->users, 1);
    if (*(volatile __u32 *)&object->users == 1)
        return (int)slot;
    __sync_fetch_and_add(&object->users, -1);
    return -1;
}

/* The sample has the object's address where its ticket goes. Returns whether it is followed. */
__noinline int follow_object(struct scratch *s, struct followed_heap *heap)
{
    if (!s || !heap)
        return false;
    struct sample_record *sample = &s->sample;
    __u64 kind = sample->key.detail == HEAP_SMALL ? LIST_SMALL : LIST_LARGE;
    struct object_list *list =
        kind == LIST_SMALL ? &heap->lists[LIST_SMALL] : &heap->lists[LIST_LARGE];
    if (!sample->key.object_size || !sample->weights.place ||
        (kind == LIST_SMALL && !heap->layout.region_map) || !pass_bar(sample, list->held))
        return false;
    int found = -1;
    for (int i = 0; i < SLOT_TRIES && found < 0 && list->held < MOST_HELD; i++)
        found = claim_next_slot(list, i);
    if (found < 0) {
        __sync_fetch_and_add(&heap->unplaced, 1);
        return false;
    }
    __u64 slot = (__u64)found % LIST_SLOTS;
    struct followed_object *object = &list->objects[slot];
    __sync_fetch_and_add(&list->held, 1);
    list->has_young[slot / BLOCK_SLOTS] = true;
    object->type = sample->key.type_handle;
    object->is_pinned = sample->key.detail == HEAP_PINNED;
    object->is_old = object->has_survived = false;
    object->serial++;
    *(volatile __u64 *)&object->address = sample->weights.place;
    sample->weights.place = object_ticket(kind, slot, object->serial);
    return true;
}

struct collection {
    __u64 kind; /* of the list */
    __u64 generation;
    __u64 mark_array; /* of a background GC; or 0 */
    __u64 is_marking, moves_large;
};

static __always_inline __u64 region_of(const struct heap_layout *layout, __u64 address)
{
    __u8 region = REGION_GENERATION;
    unwind_read(layout->region_map + (address >> layout->region_shift), &region, sizeof(region));
    return region;
}

/* A run of survivors is a node of its brick's tree. Gives the last at or below an address, if any.
 */
__noinline int find_node(__u64 root, __u64 address)
{
    __u64 node = root, below = 0;
    for (int depth = 0; depth < DEEPEST_TREE && node != address; depth++) {
        __u64 children = read_word(node + NODE_CHILDREN);
        __s64 step = (__s16)(node < address ? children >> 16 : children);
        if (!step)
            break;
        below = node < address ? node : below;
        node += step;
    }
    return (int)((node > address && below ? below : node) - root);
}

static __always_inline __u64 move_of_small(const struct heap_layout *layout, __u64 address)
{
    __u64 brick = (address - layout->lowest) >> BRICK_SHIFT;
    for (int i = 0; i < MOST_BRICKS; i++) {
        __s16 entry = 0;
        unwind_read(layout->bricks + brick * sizeof(entry), &entry, sizeof(entry));
        if (!entry)
            return 0;
        if (entry < 0) {
            brick += entry;
            continue;
        }
        __u64 node = layout->lowest + (brick << BRICK_SHIFT) + entry - 1;
        node += find_node(node, address);
        __u64 move = read_word(node + NODE_MOVE);
        if (node <= address)
            return move & ~3ULL;
        if (move & NODE_IS_LEFT)
            return (move & ~3ULL) + read_word(node + NODE_GAP);
        brick--;
    }
    return 0;
}

static __always_inline bool is_marked(const struct collection *gc, __u64 address, __u64 type)
{
    __u32 marks = 0;
    if (!gc->mark_array)
        return type & 1;
    unwind_read(gc->mark_array + (address >> 9) * sizeof(marks), &marks, sizeof(marks));
    return marks >> (address >> 4 & 31) & 1;
}

/* Returns whether it is still held, and may be young. */
__noinline int visit_object(struct followed_heap *heap, const struct collection *gc, __u64 slot)
{
    if (!heap || !gc)
        return false;
    struct object_list *list = &heap->lists[gc->kind % LIST_COUNT];
    struct followed_object *object = &list->objects[slot % LIST_SLOTS];
    __u64 address = object->address;
    if (!address || (object->is_old && gc->generation < OLDEST))
        return false;
    __u64 region = gc->kind == LIST_SMALL ? region_of(&heap->layout, address) : OLDEST;
    /* A full GC may make an old object young again. */
    object->is_old =
        (region & REGION_GENERATION) > gc->generation && (region & REGION_GENERATION) >= OLDEST;
    if ((region & REGION_GENERATION) > gc->generation)
        return !object->is_old;
    if (!gc->is_marking) {
        if (gc->kind == LIST_SMALL && !(region & REGION_STAYS))
            object->address = address + move_of_small(&heap->layout, address);
        else if (gc->kind == LIST_LARGE && gc->moves_large && !object->is_pinned)
            object->address = address + (read_word(address + LARGE_OBJECT_MOVE) & ~3ULL);
        return true;
    }
    __u64 type = read_word(address);
    bool is_there = ((__u32)type & ~7U) == object->type;
    if (is_there && is_marked(gc, address, type))
        return object->has_survived = true;
    heap->lost += !is_there;
    object->address = 0;
    __sync_fetch_and_add(&object->users, -1);
    __sync_fetch_and_add(&list->held, -1);
    return false;
}

__noinline int visit_block(struct followed_heap *heap, const struct collection *gc, __u64 block)
{
    if (!heap || !gc)
        return 0;
    __u8 *has_young = &heap->lists[gc->kind % LIST_COUNT].has_young[block % LIST_BLOCKS];
    __u64 young = 0;
    if (!*has_young && gc->generation < OLDEST)
        return 0;
    for (int i = 0; i < BLOCK_SLOTS; i++)
        young |= (__u32)visit_object(heap, gc, block * BLOCK_SLOTS + i);
    *has_young = young;
    return 0;
}

__noinline int visit_list(struct followed_heap *heap, const struct collection *gc)
{
    if (!heap || !gc || !heap->lists[gc->kind % LIST_COUNT].held)
        return 0;
    for (int block = 0; block < LIST_BLOCKS; block++)
        visit_block(heap, gc, block);
    return 0;
}

/* One thread of the GC comes here after marking, and one more before any object moves. */
__noinline int follow_collection(struct followed_heap *heap, __u64 context)
{
    if (!heap)
        return 0;
    __u64 start = bpf_ktime_get_ns(), at = heap->layout.settings;
    struct collection gc = {.generation = (__u32)read_word(at + SETTINGS_GENERATION),
                            .is_marking = (__u8)read_word(context + CONTEXT_IS_MARKING),
                            .moves_large = (__u32)read_word(at + SETTINGS_MOVES_LARGE)};
    if ((__u32)read_word(at + SETTINGS_IS_CONCURRENT))
        gc.mark_array = read_word(heap->layout.mark_array);
    visit_list(heap, &gc);
    gc.kind = LIST_LARGE;
    if (gc.generation >= OLDEST && (gc.is_marking || gc.moves_large))
        visit_list(heap, &gc);
    __u64 time = bpf_ktime_get_ns() - start;
    heap->pause_time += time;
    heap->this_pause = time + (gc.is_marking ? 0 : heap->this_pause);
    if (heap->this_pause > heap->longest_pause)
        heap->longest_pause = heap->this_pause;
    return 0;
}
