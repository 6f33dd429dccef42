#include "report/time/range.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/values.h"
#include "model/event_table.h"
#include "profile/timeline.h"

#include <ctype.h>
#include <stdio.h>

#define MINUTE (60 * SECOND)
#define DAY (1440 * MINUTE)

static int read_field(struct cursor *cursor, uint64_t most)
{
    cursor->failed |= !isdigit(cursor_peek(cursor));
    uint64_t number = cursor_decimal(cursor);
    cursor->failed |= number > most;
    return cursor->failed ? 0 : (int)number;
}

static int64_t read_date(struct cursor *cursor)
{
    struct tm date = {.tm_year = read_field(cursor, 2100) - 1900};
    cursor->failed |= !cursor_accept(cursor, "-") || date.tm_year < 70;
    int month = date.tm_mon = read_field(cursor, 12) - 1;
    cursor->failed |= !cursor_accept(cursor, "-");
    date.tm_mday = read_field(cursor, 31);
    time_t midnight = timegm(&date);
    cursor->failed |= date.tm_mon != month; /* as with February 30 */
    if (!cursor_accept(cursor, "T") && !cursor_accept(cursor, "t"))
        cursor_skip_blanks(cursor);
    return cursor->failed ? 0 : midnight * SECOND;
}

static int64_t read_clock(struct cursor *cursor)
{
    int64_t time = 60 * MINUTE * read_field(cursor, 23);
    cursor->failed |= !cursor_accept(cursor, ":");
    time += MINUTE * read_field(cursor, 59);
    if (cursor_accept(cursor, ":"))
        time += SECOND * read_field(cursor, 60);
    if (cursor_accept(cursor, ".") || cursor_accept(cursor, ","))
        for (int64_t unit = SECOND / 10; isdigit(cursor_peek(cursor)); unit /= 10)
            time += unit * (cursor_u8(cursor) - '0');
    return time;
}

/* In an address, a plus sign turns into a blank. */
static int64_t read_zone(struct cursor *cursor)
{
    cursor_skip_blanks(cursor);
    struct span rest = cursor_rest(cursor);
    if (!rest.size || value_is(rest, "Z") || value_is(rest, "UTC")) {
        cursor_skip(cursor, rest.size);
        return 0;
    }
    int sign = !cursor_accept(cursor, "+") && cursor_accept(cursor, "-") ? -1 : 1;
    struct cursor hours = cursor_over(cursor_take(cursor, 2));
    int64_t minutes = INT64_C(60) * read_field(&hours, 14);
    cursor->failed |= hours.failed || cursor_left(&hours);
    cursor_accept(cursor, ":");
    return sign * MINUTE * (minutes + (cursor_left(cursor) ? read_field(cursor, 59) : 0));
}

static bool read_offset(struct span text, struct moment *moment)
{
    bool is_from_end = span_starts_with(text, "-");
    *moment = (struct moment){.kind = is_from_end ? MOMENT_FROM_END : MOMENT_FROM_START};
    text = span_after(text, is_from_end || span_starts_with(text, "+"));
    struct cursor zeros = cursor_over(text);
    while (cursor_accept(&zeros, "0") || cursor_accept(&zeros, "."))
        continue;
    cursor_skip_blanks(&zeros);
    struct span unit = cursor_rest(&zeros);
    bool is_zero = span_starts_with(text, "0") && (!unit.size || value_is(unit, "s") ||
                                                   value_is(unit, "ms") || value_is(unit, "m"));
    return is_zero || value_read_duration(text, &moment->time);
}

bool moment_read(struct span text, struct moment *moment)
{
    struct cursor cursor = cursor_over(text);
    text = cursor_line(&cursor);
    if (!span_contains(text, ":"))
        return read_offset(text, moment);
    cursor = cursor_over(text);
    bool has_date = span_find(text, "-") < span_find(text, ":");
    *moment = (struct moment){.kind = has_date ? MOMENT_OF_DATE : MOMENT_OF_DAY};
    moment->time = has_date ? read_date(&cursor) : 0;
    moment->time += read_clock(&cursor);
    moment->has_zone = cursor_left(&cursor);
    moment->time -= read_zone(&cursor);
    return !cursor.failed && !cursor_left(&cursor);
}

static int64_t distance(int64_t time, int64_t start, int64_t end)
{
    return time < start ? start - time : time > end ? time - end : 0;
}

/* A time of day is on the first day that has it within the span, or else nearest to it. */
static int64_t on_best_day(int64_t time, int64_t start, int64_t end)
{
    int64_t later = start + ((time - start) % DAY + DAY) % DAY;
    return distance(later, start, end) <= distance(later - DAY, start, end) ? later : later - DAY;
}

/* Without a zone it is in UTC, as reports are, unless only the local time is within the span. */
static int64_t place(struct moment moment, int64_t start, int64_t end)
{
    if (moment.kind == MOMENT_FROM_START || moment.kind == MOMENT_FROM_END)
        return moment.kind == MOMENT_FROM_START ? start + moment.time : end - moment.time;
    struct tm local = {0};
    localtime_r(&(time_t){start / SECOND}, &local);
    int64_t times[] = {moment.time, moment.time - local.tm_gmtoff * SECOND};
    for (size_t i = 0; moment.kind == MOMENT_OF_DAY && i < COUNT_OF(times); i++)
        times[i] = on_best_day(times[i], start, end);
    return times[!moment.has_zone && distance(times[0], start, end) > 5 * MINUTE &&
                 distance(times[1], start, end) <= 5 * MINUTE];
}

static bool has_untimed_figures(const struct profile *profile)
{
    for (size_t type = 0; type < profile->type_count; type++)
        if (sample_type_is_level(profile_string(profile, profile->types[type].name)))
            return true;
    return profile->vitals.count;
}

static bool cut(struct profile *profile, int64_t from, int64_t to, struct buffer *problem)
{
    timeline_cut(profile, from, to);
    if (!has_untimed_figures(profile))
        return true;
    uint32_t comment = profile_add_text(
        profile,
        "memory in use, throttling and the thread pool have no timeline, and are left out; "
        "report the whole time to see them");
    if (comment && VECTOR_PUSH(&profile->comments, comment))
        return true;
    buffer_add_text(problem, "does not fit in memory");
    return false;
}

bool time_range_apply(const struct time_range *range, struct profile *profile,
                      struct buffer *problem)
{
    if (!profile_has_timeline(profile)) {
        buffer_add_text(problem,
                        "has no timeline: all or a part of it is a snapshot, or comes from "
                        "an older dotprof, another tool, or the route of one event");
        return false;
    }
    const struct timeline *timeline = &profile->timeline;
    int64_t start = profile->start_time, end = timeline_end(profile);
    int64_t from = range->from.kind ? place(range->from, start, end) : start;
    int64_t to = range->to.kind ? place(range->to, start, end) : end;
    if (from >= end || to <= start || from >= to) {
        buffer_printf(problem, "has nothing from %s ", time_and_date(from).text);
        buffer_printf(problem, "to %s%s: it covers ", time_and_date(to).text,
                      from >= to && range->from.kind && range->to.kind ? ", which is no later"
                                                                       : "");
        buffer_printf(problem, "%.1f s from %s", (double)(end - start) / SECOND,
                      time_and_date(start).text);
        return false;
    }
    int64_t first = timeline_floor(timeline, (from > start ? from : start) + timeline->step / 2);
    int64_t last = to < end ? timeline_floor(timeline, to + timeline->step / 2) : end;
    first = from <= start ? start : first;
    if (first >= last || first >= end) {
        first = timeline_floor(timeline, from > start ? from : start);
        last = first + timeline->step;
    }
    return (first <= start && last >= end) ||
           cut(profile, first > start ? first : start, last < end ? last : end, problem);
}

static struct time_text spell(int64_t time, bool has_date)
{
    struct time_text spelled = {""};
    struct tm date;
    time = time > 0 ? time : 0;
    size_t size =
        gmtime_r(&(time_t){time / SECOND}, &date)
            ? strftime(spelled.text, sizeof(spelled.text), has_date ? "%FT%T" : "%T", &date)
            : 0;
    snprintf(spelled.text + size, sizeof(spelled.text) - size, ".%03d%s",
             (int)(time % SECOND / MILLISECOND), has_date ? "Z" : "");
    return spelled;
}

struct time_text time_of_day(int64_t time)
{
    return spell(time, false);
}

struct time_text time_and_date(int64_t time)
{
    return spell(time, true);
}
