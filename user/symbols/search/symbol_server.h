/* Downloads files from symbol servers into a cache. Nothing here runs unless a URL was given. */
#pragma once

#include "base/buffer.h"
#include "base/message.h"
#include "model/notes.h"

#include <pthread.h>

/* One download runs at a time. After one that got no answer, the server is left alone for a while.
 */
struct symbol_server {
    pthread_mutex_t lock;
    int64_t rest, rests_until;
};

struct download {
    const char *url, *key;
    const char *checksum; /* or NULL */
};

enum download_result {
    DOWNLOAD_DONE,
    DOWNLOAD_ABSENT,
    DOWNLOAD_FAILED, /* with a note, unless the server is resting */
};

bool symbol_path_is_url(const char *path);
/* Says why downloads cannot work. */
bool symbol_servers_check(const char *cache);
enum download_result symbol_server_fetch(struct symbol_server *server, struct download wanted,
                                         struct buffer *body, struct notes *notes);
/* Stores a file under its key, whole or not at all. 0, or a negative errno. */
int symbol_cache_store(const char *cache, const char *key, struct span bytes);
