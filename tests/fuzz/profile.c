/* Targets for pprof files, and the reports that are made from them. */
#include "export/formats.h"
#include "profile/merge.h"
#include "profile/pprof_reader.h"
#include "profile/pprof_writer.h"
#include "tests/fuzz/fuzz.h"

TARGET(pprof, AS_STREAM)
{
    SCOPED_BUFFER(written);
    struct profile profile = {0}, again = {0};
    if (!pprof_read(bytes, &profile)) {
        pprof_write_plain(&profile, &written);
        const char *problem = pprof_read(buffer_span(&written), &again);
        assert(!problem && intern_count(&again.samples) <= intern_count(&profile.samples));
        profile_merge(&again, &profile);
    }
    profile_free(&profile);
    profile_free(&again);
}

/* Two files, which a line of dashes separates, are compared. */
TARGET(report, IN_PLACE)
{
    static const char separator[] = "\n----\n";
    struct profile old = {0}, new = {0};
    size_t end = span_find(bytes, separator);
    bool is_read = !pprof_read(span_head(bytes, end), &old) && old.type_count;
    bool has_two = !pprof_read(span_after(bytes, end + strlen(separator)), &new) && new.type_count;
    for (enum report_format format = FORMAT_TEXT; is_read && format < FORMAT_COUNT; format++) {
        SCOPED_BUFFER(out);
        struct report_options options = {.width = bytes.size % 2 * 60};
        if (has_two)
            formats[format].write(
                &(struct export_request){(struct report_input[]){{&old, "old"}, {&new, "new"}},
                                         SIDE_COUNT, &options},
                &out);
        else
            export_profile(format, &old, &options, &out);
    }
    profile_free(&old);
    profile_free(&new);
}
