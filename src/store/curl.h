/* One HTTP exchange, through libcurl, which is loaded on first use. Redirects are never followed. */
#pragma once

#include "base/output.h"

struct exchange {
    const char *url;
    const char *const *headers; /* whole lines, ended by NULL */
    const void *body;
    size_t body_size;
    size_t reply_limit; /* in bytes */
    uint64_t timeout_s;
};

struct reply {
    long status;            /* 0 if no whole reply came */
    uint64_t retry_after_s; /* 0 if the server did not say */
    bool leaves_doubt;      /* a try failed that may have had its effect even so */
    bool is_hopeless;       /* no reply came, and another try would end the same */
    struct output body;
};

static inline void reply_free(struct reply *reply)
{
    output_free(&reply->body);
}

/* Posts on a connection of its own. Fails only if no whole reply came. The reply is zeroed, or that of
 * an earlier try, whose doubt stays. */
MUST_USE struct error *curl_post(const struct exchange *exchange, struct reply *reply);
