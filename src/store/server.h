/* A store's HTTP server: its address, who sear is to it, and how long sear keeps trying. */
#pragma once

#include "store/credentials.h"
#include "store/curl.h"

struct server_options {
    const char *url;
    const char *credentials_path; /* or NULL, for the environment */
    const char *tenant;           /* or NULL */
    uint64_t timeout_s;           /* of one try */
    uint64_t retry_s;             /* no try starts later than this after a request's first */
    const struct notifier *notifier;
};

struct server {
    struct server_options options;
    char *url; /* with no slash at its end; safe to print */
    struct credentials credentials;
    uint64_t free_at_ns;    /* for server_pace */
    uint64_t last_stamp_ns; /* the latest time that a piece was stamped with anew */
    bool is_given_up;       /* a request failed in a way that every other would too */
};

/* Sends nothing yet. A URL that could hold a secret is refused, and not repeated. Close it even after a failure. */
MUST_USE struct error *server_open(struct server *server, const struct server_options *options);
void server_close(struct server *server);

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_REQUEST_TIMEOUT = 408,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_SERVER_ERROR = 500,
    HTTP_NOT_IMPLEMENTED = 501,
    HTTP_UNAVAILABLE = 503,
};

struct request {
    const char *path;       /* with its query */
    const char *headers[3]; /* whole lines; those not needed are NULL */
    const void *body;
    size_t body_size;
    size_t reply_limit; /* 0 for a small one */
    bool counts_again;  /* the store would count it twice, so it is repeated only if it surely had no effect */

    /* For a store whose status may not tell of a failure. Cuts the body down to the words of one, and returns the
     * status that they stand for, or 0 if there is none. The body may be incomplete. May be NULL. */
    long (*find_failure)(struct output *body);
};

/* Tries, with growing pauses, until the reply is a success or a refusal. The last reply is there in any case. */
MUST_USE struct error *server_post(struct server *server, const struct request *request, struct reply *reply);

/* For a success that is not what the store would say. */
NEVER_NULL struct error *server_is_not(struct server *server, const char *store);

/* Waits until the bytes of the last call have drained at that rate. */
void server_pace(struct server *server, size_t size, uint64_t bytes_per_second);
