/* Downloads files from symbol servers into a cache. Nothing here runs unless a URL was given. */
#pragma once

#include "base/buffer.h"
#include "base/message.h"
#include "model/notes.h"

/* A zeroed one is ready. */
struct symbol_servers {
    struct intern unreachable; /* each is waited for only once */
};

bool symbol_path_is_url(const char *path);
/* Says why downloads cannot work. */
bool symbol_servers_check(const char *cache);
/* False if the server does not have it; any other failure is noted. `checksum` may be NULL. */
bool symbol_servers_fetch(struct symbol_servers *servers, const char *url, const char *key,
                          const char *checksum, struct buffer *body, struct notes *notes);
/* Stores a file under its key, whole or not at all. 0, or a negative errno. */
int symbol_cache_store(const char *cache, const char *key, struct span bytes);
