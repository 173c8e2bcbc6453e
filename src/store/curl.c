#include "store/curl.h"

#include <dlfcn.h>

#define LIBRARY_NAME "libcurl.so.4"

/* The little of libcurl's frozen binary interface that is needed is declared here, so that building needs no header. */
enum {
    SET_TIMEOUT = 13,
    SET_CONNECT_TIMEOUT = 78,
    SET_NO_SIGNAL = 99,
    SET_WRITE_CONTEXT = 10001,
    SET_URL = 10002,
    SET_BODY = 10015,
    SET_USER_AGENT = 10018,
    SET_HEADERS = 10023,
    SET_AUTHORITIES = 10065,
    SET_WRITE_FUNCTION = 20011,
    SET_BODY_SIZE = 30120,
    GET_STATUS = 0x200002,
    GET_SENT_SIZE = 0x20000c,
    GET_RETRY_AFTER = 0x600039,
};

enum {
    FAILED_PROTOCOL = 1,
    FAILED_URL = 3,
    FAILED_TO_KEEP_REPLY = 23,
    FAILED_CERTIFICATE = 60,
    FAILED_AUTHORITIES = 77,
};

enum {
    LONGEST_CONNECT_S = 10
};

struct library {
    void *(*begin)(void);
    void (*end)(void *transfer);
    int (*set)(void *transfer, int option, ...);
    int (*get)(void *transfer, int question, ...);
    int (*perform)(void *transfer);
    const char *(*explain)(int code);
    void *(*append)(void *list, const char *line);
    void (*free_list)(void *list);
};

struct sink {
    struct output *body;
    size_t limit;
};

/* The library stays loaded, so only the first call is slow. */
static bool load_library(struct library *curl)
{
    void *handle = dlopen(LIBRARY_NAME, RTLD_LAZY);
    if (!handle)
        return false;
    *curl = (struct library){
        .begin = dlsym(handle, "curl_easy_init"),
        .end = dlsym(handle, "curl_easy_cleanup"),
        .set = dlsym(handle, "curl_easy_setopt"),
        .get = dlsym(handle, "curl_easy_getinfo"),
        .perform = dlsym(handle, "curl_easy_perform"),
        .explain = dlsym(handle, "curl_easy_strerror"),
        .append = dlsym(handle, "curl_slist_append"),
        .free_list = dlsym(handle, "curl_slist_free_all"),
    };
    return curl->begin && curl->end && curl->set && curl->get && curl->perform && curl->explain && curl->append &&
           curl->free_list;
}

static size_t keep_bytes(const char *bytes, UNUSED size_t one, size_t size, void *context)
{
    struct sink *sink = context;
    if (size > sink->limit - sink->body->size)
        return 0;
    output_bytes(sink->body, bytes, size);
    return size;
}

static void describe(const struct library *curl, void *transfer, const struct exchange *exchange)
{
    curl->set(transfer, SET_URL, exchange->url);
    curl->set(transfer, SET_USER_AGENT, "sear/" SEAR_VERSION);
    curl->set(transfer, SET_BODY_SIZE, (int64_t)exchange->body_size);
    curl->set(transfer, SET_BODY, exchange->body);
    curl->set(transfer, SET_NO_SIGNAL, 1L);
    curl->set(transfer, SET_TIMEOUT, (long)exchange->timeout_s);
    curl->set(transfer, SET_CONNECT_TIMEOUT, (long)min_u64(exchange->timeout_s, LONGEST_CONNECT_S));
    const char *authorities = getenv("SSL_CERT_FILE");
    if (authorities && *authorities)
        curl->set(transfer, SET_AUTHORITIES, authorities);
}

static int perform(const struct library *curl, void *transfer, const struct exchange *exchange, struct reply *reply)
{
    void *headers = curl->append(NULL, "Expect:");
    for (const char *const *line = exchange->headers; *line; line++)
        headers = curl->append(headers, *line);
    struct sink sink = {&reply->body, exchange->reply_limit};
    curl->set(transfer, SET_HEADERS, headers);
    curl->set(transfer, SET_WRITE_FUNCTION, keep_bytes);
    curl->set(transfer, SET_WRITE_CONTEXT, &sink);
    int code = curl->perform(transfer);
    curl->free_list(headers);

    long sent_size = 0;
    int64_t retry_after = 0;
    curl->get(transfer, GET_SENT_SIZE, &sent_size);
    curl->get(transfer, GET_RETRY_AFTER, &retry_after);
    if (!code)
        curl->get(transfer, GET_STATUS, &reply->status);
    reply->leaves_doubt |= code && sent_size > 0;
    reply->retry_after_s = retry_after > 0 ? (uint64_t)retry_after : 0;
    return code;
}

struct error *curl_post(const struct exchange *exchange, struct reply *reply)
{
    reply_free(reply);
    *reply = (struct reply){.leaves_doubt = reply->leaves_doubt, .is_hopeless = true};
    struct library curl;
    void *transfer = load_library(&curl) ? curl.begin() : NULL;
    if (!transfer)
        return error_hint(error_new("cannot load " LIBRARY_NAME), "Install libcurl 7.66 or later (Debian's libcurl4).");
    describe(&curl, transfer, exchange);
    int code = perform(&curl, transfer, exchange, reply);
    curl.end(transfer);

    reply->is_hopeless = code == FAILED_PROTOCOL || code == FAILED_URL || code == FAILED_TO_KEEP_REPLY ||
                         code == FAILED_CERTIFICATE || code == FAILED_AUTHORITIES;
    if (code == FAILED_TO_KEEP_REPLY)
        return error_new("the reply is larger than %zu bytes", exchange->reply_limit);
    if (code == FAILED_CERTIFICATE)
        return error_hint(error_new("%s", curl.explain(code)), "SSL_CERT_FILE names the authorities to trust.");
    return code ? error_new("%s", curl.explain(code)) : NULL;
}
