#include "base/message.h"

#include "base/text.h"

#include <stdio.h>

void say(const char *format, ...)
{
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(line);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    text_add_printable(&line, buffer_span(&text));
    fprintf(stderr, "dotprof: %s\n",
            text.failed || line.failed ? "out of memory" : buffer_text(&line));
}
