#include "report/render.h"

#include "profile/pprof_writer.h"
#include "report/summary.h"

void report_render(const struct profile *profile, const struct report_options *options,
                   struct buffer *out)
{
    if (options->format == FORMAT_PPROF)
        pprof_write(profile, out);
    else
        summary_write(profile, out);
}
