/* push_requests PROFILE DIRECTORY: writes the requests that would push a profile, as 0, 1, ... */
#include "base/clock.h"
#include "export/pyroscope.h"
#include "profile/pprof_reader.h"
#include "system/file.h"

#include <fcntl.h>

static void write_request(void *directory, const char *service, struct buffer *request)
{
    (void)service;
    static int count;
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%s/%d", (const char *)directory, count++);
    if (request->failed || file_replace(buffer_text(&path), buffer_span(request), NULL) != 0)
        abort();
}

int main(int count, char **arguments)
{
    SCOPED_BUFFER(bytes);
    struct profile profile = {0};
    if (count != 3 || file_read_all(AT_FDCWD, arguments[1], MAX_PPROF_SIZE, &bytes) != 0 ||
        pprof_read(buffer_span(&bytes), &profile))
        abort();
    profile.start_time = clock_read(CLOCK_REALTIME);
    pyroscope_encode(&profile, BY_WORKLOAD, write_request, arguments[2]);
    profile_free(&profile);
    return 0;
}
