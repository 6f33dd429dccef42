#include "serve/secret.h"

#include "base/cursor.h"
#include "base/message.h"
#include "system/file.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

enum {
    MAX_SECRET_SIZE = 8192,
};

const char *secret_read(const char *path, struct buffer *out)
{
    SCOPED_BUFFER(text);
    SCOPED_FD fd = file_open_regular(path);
    int error = fd < 0 ? fd : file_read_at(fd, 0, MAX_SECRET_SIZE, &text);
    if (error)
        return error == -EINVAL ? "it is not a regular file" : strerror(-error);
    struct cursor lines = cursor_over(buffer_span(&text));
    struct span line = cursor_line(&lines);
    bool is_plain = line.size > 0 && text.size < MAX_SECRET_SIZE;
    for (size_t i = 0; i < line.size; i++)
        is_plain &= !iscntrl((unsigned char)line.data[i]);
    while (cursor_left(&lines))
        is_plain &= !cursor_line(&lines).size;
    if (!is_plain)
        return "it must hold one line of text, shorter than 8 KiB";
    buffer_add(out, line);
    return out->failed ? "out of memory" : NULL;
}

bool secret_check(const char *option, const char *path)
{
    SCOPED_BUFFER(secret);
    const char *problem = path ? secret_read(path, &secret) : NULL;
    return !problem || fail("cannot use --%s '%s': %s", option, path, problem);
}

static void add_from_base64(struct buffer *out, struct span text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned bits = 0, count = 0;
    for (size_t i = 0; i < text.size && text.data[i] != '='; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof(digits) - 1);
        out->failed |= !digit;
        bits = bits << 6 | (digit ? (unsigned)(digit - digits) : 0);
        if ((count += 6) >= 8)
            buffer_add_byte(out, (int)(bits >> (count -= 8) & 0xff));
    }
}

/* The time that it takes tells nothing of where they differ. */
static bool equals_secretly(struct span secret, struct span offered)
{
    size_t difference = secret.size ^ offered.size;
    for (size_t i = 0; i < secret.size; i++)
        difference |= span_uint(secret, i, 1) ^ span_uint(offered, i, 1);
    return secret.size && !difference;
}

bool secret_authorizes(struct span secret, const char *header)
{
    SCOPED_BUFFER(credentials);
    struct cursor words = cursor_over(span_from(header));
    cursor_word(&words);
    struct span offered = cursor_line(&words);
    if (strncasecmp(header, "Bearer ", strlen("Bearer ")) == 0)
        return equals_secretly(secret, offered);
    if (strncasecmp(header, "Basic ", strlen("Basic ")) == 0)
        add_from_base64(&credentials, offered);
    struct cursor fields = cursor_over(buffer_span(&credentials));
    cursor_until(&fields, ':');
    return equals_secretly(secret, cursor_rest(&fields));
}
