#include "base/compression.h"

#define ZLIB_CONST
#include <limits.h>
#include <lzma.h>
#include <zlib.h>

enum {
    GZIP_WINDOW = MAX_WBITS + 16,
    MEMORY_LEVEL = 8,
    XZ_MEMORY_LIMIT = 128 << 20,
    XZ_STEP = 64 << 10,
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

bool xz_add(struct buffer *out, struct span packed, size_t limit)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);
    stream.next_in = (const uint8_t *)packed.data;
    stream.avail_in = packed.size;
    while (result == LZMA_OK && stream.total_out <= limit &&
           (stream.next_out = (uint8_t *)buffer_reserve(out, XZ_STEP))) {
        stream.avail_out = XZ_STEP;
        result = lzma_code(&stream, LZMA_FINISH);
        buffer_commit(out, XZ_STEP - stream.avail_out);
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END;
}
