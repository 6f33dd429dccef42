#include "base/message.h"

#include "base/stderr_queue.h"
#include "base/text.h"

#include <errno.h>

void say(const char *format, ...)
{
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(line);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    buffer_add_text(&line, "dotprof: ");
    text_add_printable(&line, buffer_span(&text));
    buffer_add_byte(&line, '\n');
    stderr_queue_add(text.failed || line.failed ? span_from("dotprof: out of memory\n")
                                                : buffer_span(&line),
                     TEXT_LINE);
}

const char *shortage_of(int error)
{
    return error == EMFILE   ? "too many open files; raise `ulimit -n`"
           : error == ENFILE ? "too many open files on this host; raise `fs.file-max`"
           : error == ENOMEM ? "dotprof ran out of memory"
                             : NULL;
}
