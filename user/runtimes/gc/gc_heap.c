/*
 * The interface, IGCHeap, only ever grows at its end. Its table is told from other long runs of
 * code pointers by two getters, which read neighbouring fields of one variable.
 */
#include "runtimes/gc/gc_heap.h"

#include "formats/machine_code/arguments.h"
#include "formats/machine_code/references.h"

enum {
    SLOT_WHICH_GENERATION = 22,
    SLOT_COLLECTION_COUNT = 23,
    SLOT_ALLOCATED_BYTES = 27,
    SLOT_COLLECT = 28,
    SLOT_CONDEMNED_GENERATION = 37,
    SLOT_IS_IN_PROGRESS = 38,
    SLOT_GC_COUNT = 39,
    SLOT_FIX_CONTEXT = 43,
    SLOT_SET_IN_PROGRESS = 45,
    SLOT_PUBLISH = 54,
    FEWEST_SLOTS = 80,
    WORD = sizeof(uint64_t),
    LARGEST_GETTER = 96,
    LARGEST_SUM = 36,       /* of two variables; no loop over the server heaps is that small */
    SMALLEST_REQUEST = 400, /* bytes of code; what else GarbageCollect calls is a quarter of it */
    MAX_TARGETS = GENERATION_VARIABLES,
};

struct binary {
    const struct elf_image *image;
    const struct elf_pointers *pointers;
    const struct functions *functions;
    struct elf_section data, bss, got;
};

static struct binary binary_of(const struct code_file *file)
{
    return (struct binary){file->elf,
                           &file->pointers,
                           &file->functions,
                           elf_image_section(file->elf, ".data"),
                           elf_image_section(file->elf, ".bss"),
                           elf_image_section(file->elf, ".got")};
}

/* Of the function that starts at an address; or 0. */
static uint64_t size_at(const struct binary *binary, uint64_t start)
{
    const struct fde *function = functions_at(binary->functions, start);
    return function ? function->size : 0;
}

/* The function that a place points to; its size is 0 if there is none. */
static struct fde function_at(const struct binary *binary, uint64_t place)
{
    uint64_t start = elf_pointers_at(binary->pointers, place);
    uint64_t size = size_at(binary, start);
    return (struct fde){.start = size ? start : 0, .size = size};
}

static bool holds(struct elf_section section, uint64_t address)
{
    return address - section.address < section.size;
}

static uint64_t through_got(const struct binary *binary, uint64_t address)
{
    return holds(binary->got, address) ? elf_pointers_at(binary->pointers, address) : address;
}

/* The distinct variables that a function uses, or the large functions that it calls. */
struct targets {
    const struct binary *binary;
    enum reference_kind kind;
    uint64_t items[MAX_TARGETS];
    size_t count;
};

static void add_target(uint64_t target, enum reference_kind kind, void *context)
{
    struct targets *targets = context;
    const struct binary *binary = targets->binary;
    target = through_got(binary, target);
    bool is_wanted = kind == REFERENCE_CALL
                         ? size_at(binary, target) >= SMALLEST_REQUEST
                         : holds(binary->data, target) || holds(binary->bss, target);
    for (size_t i = 0; i < targets->count; i++)
        is_wanted &= targets->items[i] != target;
    if (is_wanted && kind == targets->kind && targets->count < MAX_TARGETS)
        targets->items[targets->count++] = target;
}

static struct targets targets_of(const struct binary *binary, struct fde function,
                                 enum reference_kind kind)
{
    struct targets targets = {.binary = binary, .kind = kind};
    references_visit(binary->image, &function, add_target, &targets);
    return targets;
}

/* The one variable that a getter reads; or 0. Its structure's address may come first. */
static uint64_t variable_of(const struct binary *binary, uint64_t place)
{
    struct fde getter = function_at(binary, place);
    if (getter.size > LARGEST_GETTER)
        return 0;
    struct targets variables = targets_of(binary, getter, REFERENCE_DATA);
    return variables.count == 1 || variables.count == 2 ? variables.items[variables.count - 1] : 0;
}

/* Of the first "add rax, [reg + offset]" in x86 code that the next word's follows. */
static uint64_t summed_offset(struct span code)
{
    for (size_t at = 0; at + 14 <= code.size; at++) {
        uint64_t offset = span_uint(code, at + 3, 4);
        if ((span_uint(code, at, 3) & 0xf8fffe) == 0x800348 &&
            span_uint(code, at + 7, 3) == span_uint(code, at, 3) &&
            span_uint(code, at + 10, 4) == offset + WORD)
            return offset;
    }
    return 0;
}

struct use_search {
    const struct binary *binary;
    uint64_t variable;
    bool is_used;
};

static void note_variable(uint64_t target, enum reference_kind kind, void *context)
{
    struct use_search *search = context;
    search->is_used |=
        kind == REFERENCE_DATA && through_got(search->binary, target) == search->variable;
}

static bool uses(const struct binary *binary, struct fde function, uint64_t variable)
{
    struct use_search search = {binary, variable, false};
    references_visit(binary->image, &function, note_variable, &search);
    return search.is_used;
}

/*
 * As neighbours they are in the order of their source. The linker may part them, but only the
 * count of small objects changes when a thread gives back the rest of its buffer.
 */
static void set_counters(const struct binary *binary, uint64_t table, const uint64_t *counters,
                         struct gc_heap *heap)
{
    struct fde fix_context = function_at(binary, table + SLOT_FIX_CONTEXT * WORD);
    bool are_neighbours = counters[0] + WORD == counters[1] || counters[1] + WORD == counters[0];
    bool is_second_small =
        are_neighbours ? counters[1] < counters[0] : uses(binary, fix_context, counters[1]);
    if (!are_neighbours && is_second_small == uses(binary, fix_context, counters[0]))
        return;
    heap->allocated[0] = counters[is_second_small];
    heap->allocated[1] = counters[!is_second_small];
}

static void find_allocated(const struct binary *binary, uint64_t table, struct gc_heap *heap)
{
    struct fde getter = function_at(binary, table + SLOT_ALLOCATED_BYTES * WORD);
    struct targets variables = targets_of(binary, getter, REFERENCE_DATA);
    if (variables.count != 2)
        return;
    uint64_t offset =
        summed_offset(span_head(elf_image_from(binary->image, getter.start), getter.size));
    if (offset && binary->image->machine == EM_X86_64) {
        heap->allocated[0] = offset;
        heap->allocated[1] = offset + WORD;
        heap->heap_count = variables.items[0];
        heap->heaps = variables.items[1];
    } else if (getter.size <= LARGEST_SUM) {
        set_counters(binary, table, variables.items, heap);
    }
}

/* It starts by looking up the generation that it is given. */
static void find_request(const struct binary *binary, uint64_t table, struct gc_heap *heap)
{
    struct targets callees =
        targets_of(binary, function_at(binary, table + SLOT_COLLECT * WORD), REFERENCE_CALL);
    struct fde request = {.start = callees.items[0], .size = size_at(binary, callees.items[0])};
    uint32_t generation = first_multiplied_argument(binary->image, &request);
    heap->request = callees.count == 1 && generation != UNKNOWN_ARGUMENT ? request.start : 0;
    heap->request_lacks_heap = generation == 0;
}

static bool read_table(const struct binary *binary, uint64_t table, struct gc_heap *heap)
{
    for (uint64_t slot = 0; slot < FEWEST_SLOTS; slot++)
        if (!function_at(binary, table + slot * WORD).size)
            return false;
    uint64_t settings = variable_of(binary, table + SLOT_GC_COUNT * WORD);
    if (!settings || settings % WORD ||
        variable_of(binary, table + SLOT_CONDEMNED_GENERATION * WORD) != settings + WORD)
        return false;
    *heap = (struct gc_heap){.settings = settings,
                             .publish = function_at(binary, table + SLOT_PUBLISH * WORD).start};
    uint64_t flag = variable_of(binary, table + SLOT_SET_IN_PROGRESS * WORD);
    if (uses(binary, function_at(binary, table + SLOT_IS_IN_PROGRESS * WORD), flag))
        heap->pause_flag = flag;
    struct fde counter = function_at(binary, table + SLOT_COLLECTION_COUNT * WORD);
    if (counter.size <= 2UL * LARGEST_GETTER)
        heap->counts = array_getter_read(binary->image, &counter);
    struct targets variables = targets_of(
        binary, function_at(binary, table + SLOT_WHICH_GENERATION * WORD), REFERENCE_DATA);
    memcpy(heap->of_generations, variables.items, sizeof(heap->of_generations));
    find_request(binary, table, heap);
    find_allocated(binary, table, heap);
    return true;
}

struct begin_search {
    const struct binary *binary;
    const struct gc_heaps *heaps;
    uint64_t text;
    bool uses_text, uses_settings[2]; /* the function being read */
};

static void note_use(uint64_t target, enum reference_kind kind, void *context)
{
    struct begin_search *search = context;
    if (kind != REFERENCE_DATA)
        return;
    target = through_got(search->binary, target);
    search->uses_text |= target == search->text;
    for (size_t i = 0; i < search->heaps->count; i++)
        search->uses_settings[i] |= target == search->heaps->items[i].settings;
}

/* Only do_pre_gc writes a GC's first line for the stress log. */
static void find_begins(const struct binary *binary, struct gc_heaps *heaps)
{
    struct elf_section constants = elf_image_section(binary->image, ".rodata");
    size_t offset = span_find(constants.bytes, "{ =========== BEGINGC %d");
    unsigned matches[2] = {0};
    if (offset == constants.bytes.size)
        return;
    VECTOR_FOR_EACH (function, &binary->functions->sorted) {
        struct begin_search search = {binary, heaps, constants.address + offset, false, {false}};
        if (references_may_reach(binary->image, function, search.text, 1))
            references_visit(binary->image, function, note_use, &search);
        for (size_t i = 0; i < heaps->count; i++)
            if (search.uses_text && search.uses_settings[i])
                heaps->items[i].begin = matches[i]++ ? 0 : function->start;
    }
}

void gc_heaps_find_variables(const struct code_file *file, struct gc_heaps *found)
{
    struct binary binary = binary_of(file);
    const struct elf_pointer *all = file->pointers.sorted.items;
    *found = (struct gc_heaps){0};
    for (size_t i = 0; i + FEWEST_SLOTS <= file->pointers.sorted.count; i++) {
        struct gc_heap heap;
        if (all[i + FEWEST_SLOTS - 1].place - all[i].place != (FEWEST_SLOTS - 1UL) * WORD ||
            function_at(&binary, all[i].place - WORD).size ||
            !read_table(&binary, all[i].place, &heap))
            continue;
        if (found->count == COUNT_OF(found->items)) {
            found->count = 0;
            return;
        }
        found->items[found->count++] = heap;
    }
}

void gc_heaps_find(const struct code_file *file, struct gc_heaps *found)
{
    struct binary binary = binary_of(file);
    gc_heaps_find_variables(file, found);
    if (found->count)
        find_begins(&binary, found);
}

/* The table of CoreLib's internal calls has each function just before its name. */
uint64_t exception_counter_find(const struct code_file *runtime)
{
    struct binary binary = binary_of(runtime);
    uint64_t counter = 0;
    VECTOR_FOR_EACH (name, &runtime->pointers.sorted)
        if (!counter &&
            span_holds_string(elf_image_from(runtime->elf, name->target), "GetExceptionCount"))
            counter = variable_of(&binary, name->place - WORD);
    return counter;
}
