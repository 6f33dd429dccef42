#include "base/gunzip.h"

#define ZLIB_CONST
#include <limits.h>
#include <zlib.h>

enum {
    GZIP_WINDOW = MAX_WBITS + 16,
    STEP = 256 << 10,
    USUAL_SIZE = 32 << 20,
    USUAL_RATIO = 32,
};

bool is_gzip(struct span bytes)
{
    return span_starts_with(bytes, "\x1f\x8b");
}

/* Counts all the bytes, and keeps them as long as they number at most `kept`. */
static enum gunzip_result inflate_members(struct span packed, size_t limit, size_t kept,
                                          struct buffer *out, size_t *size)
{
    z_stream stream = {.next_in = (const Bytef *)packed.data, .avail_in = (uInt)packed.size};
    int status = inflateInit2(&stream, GZIP_WINDOW);
    for (*size = 0; status == Z_OK && *size <= limit;) {
        stream.next_out = (Bytef *)buffer_reserve(out, STEP);
        stream.avail_out = STEP;
        status = stream.next_out ? inflate(&stream, Z_NO_FLUSH) : Z_MEM_ERROR;
        *size += STEP - stream.avail_out;
        if (stream.next_out && *size <= kept)
            buffer_commit(out, STEP - stream.avail_out);
        if (status == Z_STREAM_END && stream.avail_in)
            status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    if (*size > limit)
        return GUNZIP_TOO_LARGE;
    switch (status) {
    case Z_STREAM_END:
        return GUNZIP_DONE;
    case Z_BUF_ERROR:
        return GUNZIP_CUT;
    case Z_MEM_ERROR:
        return GUNZIP_NO_MEMORY;
    default:
        return GUNZIP_CORRUPT;
    }
}

enum gunzip_result gunzip(struct span packed, size_t limit, struct buffer *out)
{
    if (packed.size > UINT_MAX)
        return GUNZIP_TOO_LARGE;
    size_t size, usual = USUAL_SIZE + packed.size * USUAL_RATIO;
    enum gunzip_result result = inflate_members(packed, limit, usual, out, &size);
    if (result != GUNZIP_DONE || size <= usual)
        return result;
    buffer_truncate(out, 0);
    return inflate_members(packed, limit, size, out, &size);
}
