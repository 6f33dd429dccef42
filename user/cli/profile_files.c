#include "cli/profile_files.h"

#include "base/message.h"
#include "profile/merge.h"
#include "profile/pprof_reader.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 256 << 10,
};

/* Pipes too, so that a profile can come from curl or ssh. */
static int read_whole(int fd, struct buffer *bytes)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_size > MAX_PPROF_SIZE)
        return -EFBIG;
    while (bytes->size <= MAX_PPROF_SIZE) {
        char *room = buffer_reserve(bytes, READ_SIZE);
        ssize_t got = room ? read(fd, room, READ_SIZE) : -1;
        if (got <= 0)
            return !room ? -ENOMEM : got < 0 ? -errno : 0;
        buffer_commit(bytes, (size_t)got);
    }
    return -EFBIG;
}

static bool read_profile(const char *path, struct profile *profile)
{
    SCOPED_BUFFER(bytes);
    SCOPED_FD fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                          : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    int error = fd < 0 ? -errno : read_whole(fd, &bytes);
    if (error == -EFBIG)
        return fail("'%s' is larger than 1 GiB, which is the limit", path);
    if (error)
        return fail("cannot read '%s': %s", path, strerror(-error));
    const char *fault = pprof_read(buffer_span(&bytes), profile);
    if (!fault && !profile->type_count)
        fault = "has no sample types";
    return !fault || fail("'%s' %s", path, fault);
}

struct interval {
    uint64_t start, end;
};

/* The time that any of them covers. */
static int64_t covered_time(struct interval *intervals, size_t count)
{
    qsort(intervals, count, sizeof(*intervals), compare_first_u64);
    uint64_t covered = 0, reached = 0;
    for (struct interval *each = intervals; each < intervals + count; each++) {
        if (each->end > reached) {
            covered += each->end - (each->start > reached ? each->start : reached);
            reached = each->end;
        }
    }
    return covered < LATEST_TIME ? (int64_t)covered : LATEST_TIME;
}

static bool keep_range(const struct time_range *range, const char *name, struct profile *profile)
{
    SCOPED_BUFFER(problem);
    return !time_range_is_set(range) || time_range_apply(range, profile, &problem) ||
           fail("'%s' %s", name, buffer_text(&problem));
}

bool profile_files_load(char *const *paths, size_t count, const struct time_range *range,
                        struct profile *profile)
{
    struct interval *intervals = calloc(count, sizeof(*intervals));
    bool is_done = intervals || fail("out of memory"), are_dated = true;
    for (size_t i = 0; is_done && i < count; i++) {
        struct profile more = {0}, *read = i ? &more : profile;
        is_done = read_profile(paths[i], read);
        intervals[i] = (struct interval){read->start_time, profile_end_time(read)};
        are_dated &= read->start_time != 0;
        if (is_done && i && !profile_merge(profile, &more))
            is_done = fail("cannot add '%s' to the files before it: together they exceed the "
                           "memory, %d sample types or 63 bits",
                           paths[i], MAX_SAMPLE_TYPES);
        profile_free(&more);
    }
    /* Merging two at a time cannot tell whether a third falls in their gap. */
    if (is_done && are_dated)
        profile->duration = covered_time(intervals, count);
    is_done = is_done && keep_range(range, paths[0], profile);
    for (size_t i = 0; is_done && i < count; i++) {
        uint64_t start = (uint64_t)profile->start_time, end = (uint64_t)profile_end_time(profile);
        intervals[i].start = intervals[i].start > start ? intervals[i].start : start;
        intervals[i].end = intervals[i].end < end ? intervals[i].end : end;
        intervals[i].start =
            intervals[i].start < intervals[i].end ? intervals[i].start : intervals[i].end;
    }
    if (is_done && count > 1 && time_range_is_set(range))
        profile->duration = covered_time(intervals, count);
    free(intervals);
    return is_done;
}
