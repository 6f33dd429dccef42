#include "base/compression.h"

#define ZLIB_CONST
#include <limits.h>
#include <zlib.h>

enum {
    GZIP_WINDOW = MAX_WBITS + 16,
    MEMORY_LEVEL = 8,
};

void gzip_add(struct buffer *out, struct span plain)
{
    z_stream stream = {.next_in = (const Bytef *)plain.data, .avail_in = (uInt)plain.size};
    if (plain.size > INT_MAX ||
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        out->failed = true;
        return;
    }
    stream.avail_out = (uInt)deflateBound(&stream, plain.size);
    stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
    if (stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END)
        buffer_commit(out, stream.total_out);
    else
        out->failed = true;
    deflateEnd(&stream);
}

bool inflate_add(struct buffer *out, struct span deflated, size_t size)
{
    z_stream stream = {.next_in = (const Bytef *)deflated.data,
                       .avail_in = (uInt)deflated.size,
                       .avail_out = (uInt)size};
    if (size > INT_MAX || !(stream.next_out = (Bytef *)buffer_reserve(out, size)) ||
        inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return false;
    bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
    buffer_commit(out, is_whole ? size : 0);
    inflateEnd(&stream);
    return is_whole;
}
