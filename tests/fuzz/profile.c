/* Targets for pprof files, and the reports that are made from them. */
#include "export/formats.h"
#include "profile/merge.h"
#include "profile/pprof_reader.h"
#include "profile/pprof_writer.h"
#include "report/listing/source_file.h"
#include "report/time/range.h"
#include "serve/query.h"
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
        struct report_options options = {.width = bytes.size % 2 * 60,
                                         .is_json = bytes.size % 3 == 0};
        if (has_two)
            formats[format].write(
                &(struct export_request){(struct report_input[]){{&old, "old"}, {&new, "new"}},
                                         SIDE_COUNT, &options},
                &out);
        else
            export_profile(format, &old, &options, &out);
    }
    if (is_read) {
        SCOPED_BUFFER(out);
        time_range_apply(&(struct time_range){.from = {MOMENT_FROM_START, 250000000, false}}, &old,
                         &out);
        export_profile(FORMAT_TEXT, &old, &(struct report_options){.list = "a"}, &out);
        export_profile(FORMAT_PPROF, &old, &(struct report_options){0}, &out);
    }
    profile_free(&old);
    profile_free(&new);
}

TARGET(report_texts, AS_STREAM)
{
    SCOPED_BUFFER(line);
    struct source_file file = {0};
    moment_read(bytes, &(struct moment){0});
    source_file_split(&file, bytes);
    for (size_t i = 1; i <= file.lines.count; i += fuzz_stride(file.lines.count))
        source_file_add_line(&file, i, &line);
    for (size_t i = 0; i < line.size; i++)
        assert((uint8_t)line.data[i] >= ' ');
    source_file_free(&file);
}

TARGET(query, AS_STREAM)
{
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(problem);
    buffer_add(&text, bytes);
    struct query query = {.page = PAGE_PROFILE};
    bool is_read = query_read_parameters(&query, buffer_text(&text), &problem);
    assert(is_read == !problem.size && query.shape.frames.count <= MAX_SHAPE_KEYS);
    query_read_path(&query, buffer_text(&text));
}
