#include "store/server.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

enum {
    FIRST_PAUSE_MS = 200,
    LONGEST_PAUSE_MS = 15000,
    SMALL_REPLY = 1 << 20,
    QUOTED_REPLY = 300,
};

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static struct error *check_url(const char *url)
{
    if (strpbrk(url, "@?#"))
        return error_hint(error_new("the URL has a user, a password or a query in it, which others could read"),
                          "Set SEAR_STORE_USER and SEAR_STORE_PASSWORD, or name a file with --credentials. "
                          "--tenant chooses a database.");
    bool is_http = text_starts_with(url, "http://") || text_starts_with(url, "https://");
    const char *rest = is_http ? strchr(url, '/') + 2 : "";
    if (*rest == '/' || !consists_of(rest, PLAIN_CHARACTERS ":/[]%~+"))
        return error_new("the store's address is not a URL of the form http[s]://HOST[:PORT][/PATH]");
    return NULL;
}

struct error *server_open(struct server *server, const struct server_options *options)
{
    *server = (struct server){.options = *options};
    TRY(check_url(options->url));
    if (options->tenant && !consists_of(options->tenant, PLAIN_CHARACTERS))
        return error_new("the name of a tenant is made of letters, digits, '_', '-' and '.'");
    server->url = xstrdup(options->url);
    for (size_t length = strlen(server->url); server->url[length - 1] == '/'; length--)
        server->url[length - 1] = 0;
    return credentials_load(&server->credentials, options->credentials_path);
}

void server_close(struct server *server)
{
    free(server->url);
    credentials_free(&server->credentials);
}

static void sleep_until(uint64_t time_ns)
{
    struct timespec time = {(time_t)(time_ns / 1000000000), (long)(time_ns % 1000000000)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
        continue;
}

void server_pace(struct server *server, size_t size, uint64_t bytes_per_second)
{
    sleep_until(server->free_at_ns);
    server->free_at_ns = monotonic_ns() + size * UINT64_C(1000000000) / bytes_per_second;
}

static bool is_redirect(long status)
{
    return status / 100 == 3;
}

static bool is_server_fault(long status)
{
    return status / 100 == 5 && status != HTTP_NOT_IMPLEMENTED;
}

static bool is_denial(long status)
{
    return status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN;
}

static struct error *refusal(const struct server *server, struct reply *reply, long stated_status)
{
    if (is_redirect(reply->status))
        return error_hint(error_new("HTTP status %ld, a redirect, which sear does not follow", reply->status),
                          "Give the address that it leads to.");
    AUTO_FREE char *words = xstrdup(output_string(&reply->body));
    credentials_redact(&server->credentials, words, strlen(words));
    words[min_u64(strcspn(words, "\r\n"), QUOTED_REPLY)] = 0;
    text_disarm(words);
    struct error *error = stated_status / 100 == 2 || !stated_status
                              ? error_new("%s", words)
                              : error_new("HTTP status %ld%s%s", stated_status, *words ? ": " : "", words);
    if (is_denial(reply->status))
        return error_hint(error, "Credentials come from SEAR_STORE_USER and SEAR_STORE_PASSWORD, from "
                                 "SEAR_STORE_TOKEN, or from --credentials FILE.");
    return error;
}

static struct error *try_once(const struct server *server, const struct request *request, struct reply *reply)
{
    const char *headers[ARRAY_SIZE(request->headers) + 2] = {0};
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(request->headers); i++)
        if (request->headers[i])
            headers[count++] = request->headers[i];
    headers[count] = server->credentials.header;
    AUTO_FREE char *url = xasprintf("%s%s", server->url, request->path);
    const struct exchange exchange = {
        .url = url,
        .headers = headers,
        .body = request->body,
        .body_size = request->body_size,
        .reply_limit = max_u64(request->reply_limit, SMALL_REPLY),
        .timeout_s = server->options.timeout_s,
    };
    CLEANUP(error_freep) struct error *error = curl_post(&exchange, reply);
    long stated_status = reply->status;
    long meant_status = request->find_failure ? request->find_failure(&reply->body) : 0;
    if (meant_status && (meant_status != HTTP_SERVER_ERROR || !stated_status || stated_status / 100 == 2))
        reply->status = meant_status;
    if (!reply->status)
        return TAKE(error);
    reply->leaves_doubt |= is_server_fault(reply->status) && reply->status != HTTP_UNAVAILABLE;
    return reply->status / 100 == 2 ? NULL : refusal(server, reply, stated_status);
}

static bool may_pass(const struct reply *reply)
{
    if (!reply->status)
        return !reply->is_hopeless;
    return reply->status == HTTP_REQUEST_TIMEOUT || reply->status == HTTP_TOO_MANY_REQUESTS ||
           is_server_fault(reply->status);
}

/* Half of it is left to chance, so that the hosts of a fleet do not all come back at once. */
static uint64_t pause_ms(uint64_t usual_ms, const struct reply *reply)
{
    uint64_t chance = hash_pair(monotonic_ns(), (uint64_t)getpid()) % (usual_ms / 2);
    return max_u64(usual_ms / 2, min_u64(reply->retry_after_s, UINT32_MAX) * 1000) + chance;
}

struct error *server_post(struct server *server, const struct request *request, struct reply *reply)
{
    uint64_t deadline_ms = monotonic_ms() + server->options.retry_s * 1000;
    for (uint64_t usual_ms = FIRST_PAUSE_MS;; usual_ms = min_u64(2 * usual_ms, LONGEST_PAUSE_MS)) {
        struct error *error = error_wrap(try_once(server, request, reply), "%s", server->url);
        if (!error)
            return NULL;
        uint64_t pause = pause_ms(usual_ms, reply);
        if (!may_pass(reply) || (request->counts_again && reply->leaves_doubt) ||
            monotonic_ms() + pause > deadline_ms) {
            server->is_given_up =
                may_pass(reply) || !reply->status || is_redirect(reply->status) || is_denial(reply->status);
            return error;
        }
        notify_warning(server->options.notifier, "%s; trying again in %.1f s", error->message, (double)pause / 1000);
        error_free(error);
        sleep_until(monotonic_ns() + pause * 1000000);
    }
}

struct error *server_is_not(struct server *server, const char *store)
{
    server->is_given_up = true;
    return error_hint(error_new("%s does not answer as %s does", server->url, store),
                      "Check the address and the port.");
}
