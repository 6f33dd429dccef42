/*
 * It looks at words, and does not go from object to object: so it can start anywhere, and a thread
 * that is just allocating cannot lead it astray. docs/internals/awaits.md has the method.
 */
#include "runtimes/gc/heap_scan.h"

#include "base/cursor.h"
#include "base/draw.h"
#include "runtimes/gc/brick_watch.h"

enum {
    WORD = sizeof(uint64_t),
    PIECE_SIZE = WATCHED_SIZE, /* that of a region, which is read from its start to know its gaps */
    SMALLEST_SPAN = 32 << 10,  /* small, so that a draw cannot miss a whole burst of requests */
    USUAL_SPANS = 2048,        /* of one update, beyond which they are larger */
    LARGEST_FILLING = 128 << 10,
    FIRST_WINDOW = 4 << 10,
    LARGEST_WINDOW = 64 << 10,
    BYTES_PER_CLOCK = 1 << 20,
    COST_OF_READ = 4096, /* in bytes */
    MAX_PIECES = 64 * 1024,
    MAX_YOUNG_SPANS = 64 * 1024,
    MAX_GAPS = 256 * 1024,
    EMPTY_GAP = 24, /* a free object's or an array's size, without its items */
    SMALLEST_GAP = 80,
    SMALLEST_UNCLEARED_ARRAY = 2048,
    SMALLEST_REUSED_GAP = 8 << 10, /* smaller ones are filled soon, or never */
    LOWEST_TYPE = 64 << 10,
    ADDRESS_BITS = 48,
    HEAVIEST_OLD_PIECE = 100, /* one object there may be all that there is */
    MAX_WATCHES = 8192,
    LARGEST_PROMOTION = 32 << 20, /* more at once is a whole generation, with few that are wanted */
    OLDEST_LEVEL = 4, /* of young spans, which lose one each time that their age doubles */
    LEVEL_BACKLOG = 0,
    LEVEL_REFILLED = 1,
    LEVEL_DOUBTFUL = 4,
    SWEEP_SHARE = 8, /* of the budget, for what the brick table may have missed */
};

struct heap_piece {
    uint64_t start, end;
    uint64_t read_until, kept_until;
    struct brick_watch *watch; /* or NULL */
    uint8_t generation;
    bool is_backlog;  /* its unread part is one of many */
    bool is_doubtful; /* a GC may have moved objects into the gaps of what was read */
    bool was_refilled;
};

struct young_span {
    uint64_t start, end;
    uint32_t age; /* in runs */
    bool is_gap;  /* or was: threads allocate from its start, and the rest need not be read */
};

static void free_pieces(struct heap_scan *scan)
{
    VECTOR_FOR_EACH (piece, &scan->pieces)
        free(piece->watch);
    VECTOR_FREE(&scan->pieces);
}

void heap_scan_free(struct heap_scan *scan)
{
    free_pieces(scan);
    VECTOR_FREE(&scan->unread.all);
    VECTOR_FREE(&scan->gaps.sorted);
}

static uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static struct heap_piece *piece_at(const struct heap_scan *scan, uint64_t address)
{
    size_t rank = scan->pieces.items ? VECTOR_RANK(&scan->pieces, address) : 0;
    return rank && address < scan->pieces.items[rank - 1].end ? &scan->pieces.items[rank - 1]
                                                              : NULL;
}

static bool cut_into_pieces(const struct gc_regions *regions, struct heap_scan *next)
{
    VECTOR_FOR_EACH (region, &regions->sorted) {
        for (uint64_t start = region->start, end; start < region->end; start = end) {
            end = lesser(region->end, start - start % PIECE_SIZE + PIECE_SIZE);
            if (next->pieces.count == MAX_PIECES ||
                !VECTOR_PUSH(&next->pieces,
                             (struct heap_piece){start, end, start, start,
                                                 .generation = (uint8_t)region->generation}))
                return false;
        }
    }
    return true;
}

static struct heap_piece *find_same(const struct heap_scan *scan, const struct heap_piece *piece)
{
    struct heap_piece *other = piece_at(scan, piece->start);
    return other && other->start == piece->start && other->generation == piece->generation ? other
                                                                                           : NULL;
}

/* The clock misses a GC that moves nothing, if a background GC is under way. */
static bool has_collected(const struct heap_scan *scan, const struct heap_scan *next)
{
    VECTOR_FOR_EACH (piece, &scan->pieces)
        if (!piece->generation && !find_same(next, piece))
            return true;
    return scan->clock != next->clock;
}

static void inherit(struct heap_piece *piece, struct heap_piece *before, bool was_collected)
{
    if (!before || (was_collected && (!piece->generation || piece->end < before->end)))
        return;
    piece->read_until = lesser(before->read_until, piece->end);
    piece->kept_until = before->end;
    piece->is_doubtful = before->is_doubtful || was_collected;
    piece->was_refilled = before->was_refilled;
    piece->is_backlog = before->is_backlog && before->read_until < before->end;
    piece->watch = before->watch;
    before->watch = NULL;
}

static void find_backlog(struct heap_scan *scan)
{
    uint64_t promoted = 0;
    VECTOR_FOR_EACH (piece, &scan->pieces)
        if (piece->generation == OLDEST_SMALL_GENERATION && !piece->is_backlog)
            promoted += piece->end - piece->read_until;
    VECTOR_FOR_EACH (piece, &scan->pieces)
        piece->is_backlog |= promoted > LARGEST_PROMOTION &&
                             piece->generation == OLDEST_SMALL_GENERATION &&
                             piece->read_until == piece->start;
}

/* A piece that has changed all over is read again from its start, to know its gaps. */
static void watch_bricks(struct heap_scan *scan, const struct live_gc *gc,
                         const struct remote_memory *memory)
{
    struct brick_table table;
    size_t count = 0;
    bool has_table = !scan->are_segments && brick_table_find(gc, memory, &table);
    VECTOR_FOR_EACH (piece, &scan->pieces) {
        bool is_new = !piece->watch,
             is_wanted = has_table && piece->generation && count++ < MAX_WATCHES;
        if (is_new && is_wanted)
            piece->watch = calloc(1, sizeof(*piece->watch));
        struct heap_range all = {piece->start, piece->end};
        if (!piece->watch || !is_wanted ||
            !brick_watch_update(piece->watch, &table, memory, all,
                                is_new ? 0 : piece->read_until)) {
            free(piece->watch);
            piece->watch = NULL;
        } else if (piece->watch->change_count > WATCHED_BRICKS / 2) {
            brick_watch_clear(piece->watch, all);
            piece->read_until = piece->start;
        }
    }
}

/* What finds no room stays with its piece, for a later update. */
static void take_young(struct heap_piece *piece, uint64_t size, struct young_spans *unread)
{
    for (uint64_t end; piece->read_until < piece->end; piece->read_until = end) {
        end = lesser(piece->end, piece->read_until + size);
        if (unread->all.count >= MAX_YOUNG_SPANS ||
            !VECTOR_PUSH(&unread->all, (struct young_span){piece->read_until, end, 0, false}))
            return;
    }
}

bool heap_scan_update(struct heap_scan *scan, const struct live_gc *gc,
                      const struct remote_memory *memory)
{
    struct gc_regions regions = {0};
    struct heap_scan next = {.clock = live_gc_clock(gc, memory)};
    struct page_cache cache; /* the records of regions are neighbours, and so are their bricks */
    struct remote_memory cached = page_cache_open(&cache, *memory);
    bool is_read = next.clock && gc_regions_read(gc, &cached, OLDEST_SMALL_GENERATION, &regions) &&
                   cut_into_pieces(&regions, &next) && live_gc_clock(gc, memory) == next.clock;
    VECTOR_FREE(&regions.sorted);
    if (!is_read) {
        page_cache_free(&cache);
        heap_scan_free(&next);
        return false;
    }
    bool was_collected = has_collected(scan, &next);
    if (was_collected)
        scan->unread.all.count = 0;
    uint64_t growth = 0;
    VECTOR_FOR_EACH (piece, &next.pieces) {
        inherit(piece, find_same(scan, piece), was_collected);
        growth += piece->generation ? 0 : piece->end - piece->read_until;
    }
    VECTOR_FOR_EACH (piece, &next.pieces)
        if (!piece->generation)
            take_young(piece, SMALLEST_SPAN * (1 + growth / SMALLEST_SPAN / USUAL_SPANS),
                       &scan->unread);
    free_pieces(scan);
    scan->pieces = next.pieces;
    scan->clock = next.clock;
    scan->collections += was_collected;
    scan->are_segments = regions.are_segments;
    if (was_collected)
        watch_bricks(scan, gc, &cached);
    page_cache_free(&cache);
    find_backlog(scan);
    return true;
}

bool heap_scan_holds(const struct heap_scan *scan, uint64_t address)
{
    return piece_at(scan, address);
}

bool heap_scan_has_kept(const struct heap_scan *scan, uint64_t address)
{
    const struct heap_piece *piece = piece_at(scan, address);
    return piece && address < piece->kept_until;
}

bool heap_scan_is_in_gap(const struct heap_scan *scan, uint64_t address)
{
    size_t rank = VECTOR_RANK(&scan->gaps.sorted, address);
    return rank && address < scan->gaps.sorted.items[rank - 1].end;
}

uint64_t heap_scan_backlog(const struct heap_scan *scan)
{
    uint64_t bytes = 0;
    VECTOR_FOR_EACH (piece, &scan->pieces)
        bytes += piece->generation ? piece->end - piece->read_until : 0;
    return bytes;
}

struct scanner {
    struct heap_scan *scan;
    struct heap_run *run;
    struct draw young, survivors, old;
    struct heap_range heap; /* from its first object to its last */
    char *copy;
    uint64_t unclocked;        /* bytes since the clock was read */
    struct heap_ranges reused; /* gaps among young objects */
    bool is_in_young, has_news, is_stopped;
};

static bool may_go_on(struct scanner *scanner)
{
    const struct heap_run *run = scanner->run;
    if (!scanner->is_stopped && scanner->unclocked >= BYTES_PER_CLOCK) {
        scanner->unclocked = 0;
        scanner->is_stopped = live_gc_clock(run->gc, run->memory) != scanner->scan->clock;
    }
    scanner->is_stopped = scanner->is_stopped || !run->visitor.may_go_on(run->visitor.context);
    return !scanner->is_stopped;
}

/* A type is not in the heap, and the word before an object starts with padding. */
static inline bool may_be_type(const struct scanner *scanner, uint64_t before, uint64_t word)
{
    return !((uint32_t)before | word % WORD | word >> ADDRESS_BITS) && word >= LOWEST_TYPE &&
           (word < scanner->heap.start || word >= scanner->heap.end ||
            (scanner->scan->are_segments && !piece_at(scanner->scan, word)));
}

static inline struct word_meaning classify(struct scanner *scanner, uint64_t word)
{
    const struct heap_visitor *visitor = &scanner->run->visitor;
    struct recent_type *recent = scanner->scan->recent_types;
    recent += (word * 0x9e3779b97f4a7c15 >> 32) % COUNT_OF(scanner->scan->recent_types);
    if (recent->word == word)
        return recent->meaning;
    if (scanner->is_stopped)
        return (struct word_meaning){0};
    struct word_meaning meaning = visitor->classify(visitor->context, word);
    if (may_go_on(scanner))
        *recent = (struct recent_type){word, meaning};
    return meaning;
}

/* For an array or a free object. Returns where to go on: after it, unless it is of no interest. */
static uint64_t add_gap(struct scanner *scanner, const struct heap_window *window, uint64_t address,
                        uint64_t item_size, uint64_t smallest)
{
    struct cursor field = cursor_at(window->bytes, address - window->address + WORD);
    uint64_t length = cursor_u64(&field);
    length = field.failed ? remote_pointer(scanner->run->memory, address + WORD) : length;
    uint64_t size = (EMPTY_GAP + length * item_size + WORD - 1) / WORD * WORD;
    if (size < smallest || length > UINT32_MAX || !piece_at(scanner->scan, address + size - 1))
        return address + WORD;
    struct heap_ranges *gaps = &scanner->scan->gaps;
    if (gaps->sorted.count < MAX_GAPS)
        scanner->is_stopped |=
            !VECTOR_PUSH(&gaps->sorted, (struct heap_range){address, address + size});
    return address + size;
}

/* Threads allocate in the gaps between pinned objects, so those are never done with. */
static uint64_t add_free_object(struct scanner *scanner, const struct heap_window *window,
                                uint64_t address)
{
    struct heap_range gap = {address, add_gap(scanner, window, address, 1, SMALLEST_GAP)};
    if (scanner->is_in_young && gap.end - gap.start >= SMALLEST_REUSED_GAP)
        scanner->is_stopped |= !VECTOR_PUSH(&scanner->reused.sorted, gap);
    return gap.end;
}

/* Returns where to go on. */
static uint64_t search_window(struct scanner *scanner, const struct heap_window *window)
{
    const struct heap_visitor *visitor = &scanner->run->visitor;
    uint64_t free_type = scanner->run->gc->free_type, word = 0;
    struct cursor words = cursor_over(window->bytes);
    while (cursor_left(&words)) {
        uint64_t address = window->address + words.at, before = word;
        word = cursor_u64(&words) & ~(uint64_t)MARK_BIT;
        if (word != free_type && !may_be_type(scanner, before, word))
            continue;
        struct word_meaning meaning =
            word == free_type ? (struct word_meaning){0} : classify(scanner, word);
        if (meaning.is_wanted) {
            scanner->has_news |= visitor->visit(visitor->context, address, window);
            if (!may_go_on(scanner))
                break;
        } else if (word == free_type || meaning.raw_item_size) {
            uint64_t end = word == free_type
                               ? add_free_object(scanner, window, address)
                               : add_gap(scanner, window, address, meaning.raw_item_size,
                                         SMALLEST_UNCLEARED_ARRAY);
            cursor_seek(&words, end - window->address);
            if (words.failed && !scanner->is_stopped)
                return end;
            word = 0;
        }
    }
    return window->address + (scanner->is_stopped ? 0 : window->bytes.size);
}

/* Returns how far it came. What cannot be read was freed by a background GC. */
static uint64_t search(struct scanner *scanner, struct heap_range range, double weight)
{
    uint64_t at = range.start;
    size_t most = range.end - at <= LARGEST_WINDOW ? LARGEST_WINDOW : FIRST_WINDOW;
    while (at < range.end && may_go_on(scanner)) {
        struct heap_window window = {at, {scanner->copy, lesser(most, range.end - at)}, weight};
        uint64_t end = at + window.bytes.size;
        scanner->unclocked += window.bytes.size;
        if (remote_read(scanner->run->memory, at, scanner->copy, window.bytes.size))
            at = search_window(scanner, &window);
        else if (may_go_on(scanner))
            at = end;
        /* After one gap, another is likely. */
        most = at > end ? FIRST_WINDOW : lesser(2 * most, LARGEST_WINDOW);
    }
    return lesser(at, range.end);
}

static double choose(struct scanner *scanner, struct draw *draw, unsigned level)
{
    double weight = draw_next(draw, level);
    scanner->run->is_sampled |= weight != 1;
    return weight;
}

static unsigned level_of_doubt(const struct heap_piece *piece)
{
    return piece->generation < OLDEST_SMALL_GENERATION || piece->was_refilled ? LEVEL_REFILLED
                                                                              : LEVEL_DOUBTFUL;
}

static double choose_old(struct scanner *scanner, const struct heap_piece *piece, unsigned level)
{
    bool is_known = piece->watch && level != LEVEL_BACKLOG;
    double weight =
        is_known ? draw_next(&scanner->old, level) : choose(scanner, &scanner->old, level);
    double most = is_known ? 1 : HEAVIEST_OLD_PIECE;
    scanner->run->is_thin |= !is_known && scanner->old.levels[level].chance * most < 1;
    return weight < most ? weight : most;
}

static unsigned level_of_young(const struct young_span *span)
{
    unsigned level = 0;
    for (uint32_t age = span->age; age && level < OLDEST_LEVEL; age /= 2)
        level++;
    return level;
}

/* From an address on, the next part of a piece that a GC has filled since it was read. */
static struct heap_range next_filled(const struct heap_piece *piece, uint64_t from)
{
    return piece->watch
               ? brick_watch_next(piece->watch, (struct heap_range){from, piece->read_until},
                                  LARGEST_FILLING)
               : (struct heap_range){0};
}

/* Returns whether nothing but a reading can tell what it holds. */
static bool plan_piece(struct scanner *scanner, struct heap_piece *piece)
{
    piece->is_doubtful &= piece->read_until > piece->start;
    draw_add(piece->is_backlog ? &scanner->old : &scanner->survivors, LEVEL_BACKLOG,
             piece->end - piece->read_until);
    for (struct heap_range part = next_filled(piece, piece->start); part.start < part.end;
         part = next_filled(piece, part.end))
        draw_add(&scanner->survivors, 0, COST_OF_READ + part.end - part.start);
    if (piece->is_doubtful)
        draw_add(&scanner->old, level_of_doubt(piece), piece->read_until - piece->start);
    return piece->is_backlog || (piece->is_doubtful && !piece->watch);
}

static void plan_old(struct scanner *scanner)
{
    bool has_unknown = false;
    VECTOR_FOR_EACH (piece, &scanner->scan->pieces)
        if (piece->generation)
            has_unknown |= plan_piece(scanner, piece);
    draw_plan(&scanner->survivors, scanner->run->survivor_budget);
    draw_plan(&scanner->old, scanner->run->budget / (has_unknown ? 1 : SWEEP_SHARE));
}

static void search_arrivals(struct scanner *scanner, struct heap_piece *piece)
{
    for (struct heap_range part = next_filled(piece, piece->start); part.start < part.end;
         part = next_filled(piece, part.end)) {
        double weight = choose(scanner, &scanner->survivors, 0);
        if (weight > 0 && search(scanner, part, weight) == part.end)
            brick_watch_clear(piece->watch, part);
    }
    double weight = piece->read_until == piece->end ? 0
                    : piece->is_backlog             ? choose_old(scanner, piece, LEVEL_BACKLOG)
                                                    : choose(scanner, &scanner->survivors, 0);
    if (weight > 0)
        piece->read_until =
            search(scanner, (struct heap_range){piece->read_until, piece->end}, weight);
}

/* What was never read comes first, so that runs which a GC cuts short still make progress. */
static void search_survivors(struct scanner *scanner)
{
    VECTOR_FOR_EACH (piece, &scanner->scan->pieces)
        if (piece->generation)
            search_arrivals(scanner, piece);
    VECTOR_FOR_EACH (piece, &scanner->scan->pieces) {
        double weight = piece->is_doubtful ? choose_old(scanner, piece, level_of_doubt(piece)) : 0;
        struct heap_range range = {piece->start, lesser(piece->read_until, piece->kept_until)};
        scanner->has_news = false;
        if (weight > 0 && search(scanner, range, weight) == range.end) {
            piece->is_doubtful = false;
            piece->was_refilled = scanner->has_news;
        }
    }
}

static void keep(struct scanner *scanner, struct young_spans *spans, struct young_span span)
{
    if (span.start < span.end && spans->all.count < 2UL * MAX_YOUNG_SPANS)
        scanner->is_stopped |= !VECTOR_PUSH(&spans->all, span);
    else
        scanner->run->is_thin |= span.start < span.end;
}

static void sort_and_join(struct heap_ranges *ranges)
{
    size_t count = 0;
    VECTOR_SORT(&ranges->sorted, compare_first_u64);
    VECTOR_FOR_EACH (range, &ranges->sorted) {
        struct heap_range *last = count ? &ranges->sorted.items[count - 1] : NULL;
        if (!last || range->start > last->end)
            ranges->sorted.items[count++] = *range;
        else if (range->end > last->end)
            last->end = range->end;
    }
    ranges->sorted.count = count;
}

/* Takes the ranges out of the spans. Their parts go to `inside`, unless that is NULL. */
static void subtract(struct scanner *scanner, struct young_spans *spans,
                     const struct heap_ranges *ranges, struct young_spans *inside)
{
    struct young_spans outside = {0};
    VECTOR_FOR_EACH (span, &spans->all) {
        size_t rank = VECTOR_RANK(&ranges->sorted, span->start);
        for (size_t i = rank ? rank - 1 : 0;
             i < ranges->sorted.count && ranges->sorted.items[i].start < span->end; i++) {
            struct heap_range range = ranges->sorted.items[i];
            if (range.end <= span->start)
                continue;
            struct young_span part = *span;
            part.end = range.start;
            keep(scanner, &outside, part);
            part = (struct young_span){range.start > span->start ? range.start : span->start,
                                       lesser(range.end, span->end), 0, false};
            if (inside)
                keep(scanner, inside, part);
            span->start = part.end;
        }
        keep(scanner, &outside, *span);
    }
    VECTOR_FREE(&spans->all);
    *spans = outside;
}

static void plan_young(struct scanner *scanner, const struct young_spans *young)
{
    VECTOR_FOR_EACH (piece, &scanner->scan->pieces)
        scanner->run->is_thin |= !piece->generation && piece->read_until < piece->end;
    VECTOR_FOR_EACH (span, &young->all)
        if (!span->age || !scanner->run->only_newest)
            draw_add(&scanner->young, level_of_young(span),
                     COST_OF_READ + lesser(span->end - span->start,
                                           span->is_gap ? LARGEST_WINDOW : PIECE_SIZE));
    draw_plan(&scanner->young, scanner->run->budget);
}

static void search_young(struct scanner *scanner, const struct young_spans *young)
{
    struct heap_scan *scan = scanner->scan;
    scanner->is_in_young = true;
    VECTOR_FOR_EACH (span, &young->all) {
        bool is_drawn = !span->age || !scanner->run->only_newest;
        double weight = is_drawn ? choose(scanner, &scanner->young, level_of_young(span)) : 0;
        const struct heap_range *gap =
            scan->gaps.sorted.count ? &scan->gaps.sorted.items[scan->gaps.sorted.count - 1] : NULL;
        if (gap && span->start >= gap->start && span->start < gap->end)
            span->start = lesser(gap->end, span->end);
        if (weight > 0)
            span->start = search(scanner, (struct heap_range){span->start, span->end}, weight);
        span->age += is_drawn;
        keep(scanner, &scan->unread, *span);
    }
    sort_and_join(&scan->gaps);
    subtract(scanner, &scan->unread, &scan->gaps, NULL);
    sort_and_join(&scanner->reused);
    VECTOR_FOR_EACH (gap, &scanner->reused.sorted)
        keep(scanner, &scan->unread, (struct young_span){gap->start, gap->end, 0, true});
    VECTOR_FREE(&scanner->reused.sorted);
}

static struct scanner scanner_open(struct heap_scan *scan, struct heap_run *run)
{
    struct scanner scanner = {.scan = scan, .run = run, .copy = malloc(LARGEST_WINDOW)};
    scanner.is_stopped = !scanner.copy;
    scan->gaps.sorted.count = 0;
    if (scan->pieces.count)
        scanner.heap = (struct heap_range){scan->pieces.items[0].start,
                                           scan->pieces.items[scan->pieces.count - 1].end};
    return scanner;
}

bool heap_scan_old(struct heap_scan *scan, struct heap_run *run)
{
    struct scanner scanner = scanner_open(scan, run);
    plan_old(&scanner);
    search_survivors(&scanner);
    sort_and_join(&scan->gaps);
    free(scanner.copy);
    return !scanner.is_stopped;
}

bool heap_scan_young(struct heap_scan *scan, struct heap_run *run, struct heap_ranges *contexts)
{
    struct scanner scanner = scanner_open(scan, run);
    struct young_spans young = scan->unread;
    scan->unread = (struct young_spans){0};
    sort_and_join(contexts);
    subtract(&scanner, &young, contexts, &scan->unread);
    plan_young(&scanner, &young);
    search_young(&scanner, &young);
    VECTOR_FREE(&young.all);
    free(scanner.copy);
    return !scanner.is_stopped;
}
