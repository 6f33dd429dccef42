/* Requests by the curl program, for the static build, which cannot load a library. */
#pragma once

#include "system/http_client.h"

enum {
    MAX_REDIRECTS = 5,
};

bool curl_program_exists(void);
bool curl_program_send(const struct http_request *request, struct http_answer *answer,
                       struct buffer *body);
