#include "store/clickhouse_table.h"

#include <ctype.h>

#include "base/gzip.h"
#include "base/text.h"

#define REPLY_LIMIT ((size_t)2 << 30)

#define EXCEPTION_START "Code: "

enum {
    LONGEST_EXCEPTION = 64 << 10,
    LONGEST_EXCEPTION_START = 64, /* up to the name of its class */
};

enum exception_code {
    UNKNOWN_TABLE = 60,
    UNKNOWN_DATABASE = 81,
    READONLY = 164,
    UNKNOWN_USER = 192,
    WRONG_PASSWORD = 193,
    REQUIRED_PASSWORD = 194,
    IP_ADDRESS_NOT_ALLOWED = 195,
    DATABASE_ACCESS_DENIED = 291,
    ACCESS_DENIED = 497,
    AUTHENTICATION_FAILED = 516,
};

/* A row is megabytes at most, hence the small granules. Merging drops the copies of a row, in the store's own time. */
#define CREATE_TABLE                                                                                                   \
    "CREATE TABLE IF NOT EXISTS " CLICKHOUSE_TABLE " (time DateTime, start_ns UInt64, duration_ns UInt64, "            \
    "piece FixedString(32), labels Array(String), part UInt32, event String, unit String, samples UInt64, "            \
    "frames Array(Array(String)), kinds Array(String), weights Array(UInt64), upload FixedString(32), parts UInt32) "  \
    "ENGINE = ReplacingMergeTree() PARTITION BY toYYYYMMDD(time) ORDER BY (time, upload, part) "                       \
    "SETTINGS index_granularity = 8"

static const char kind_letters[FLAME_KIND_COUNT] = {
    [FLAME_THREAD] = 't', [FLAME_NATIVE] = 'n',  [FLAME_INLINED] = 'i',  [FLAME_PYTHON] = 'p',  [FLAME_JIT] = 'j',
    [FLAME_KERNEL] = 'k', [FLAME_BLOCKED] = 'b', [FLAME_RUNNABLE] = 'r', [FLAME_UNNAMED] = 'u', [FLAME_TRUNCATED] = 'x',
};

char clickhouse_kind_letter(enum flame_kind kind)
{
    return kind_letters[kind];
}

enum flame_kind clickhouse_letter_kind(char letter)
{
    const char *found = memchr(kind_letters, letter, sizeof kind_letters);
    return found ? (enum flame_kind)(found - kind_letters) : FLAME_NATIVE;
}

static void put_parameter(struct output *path, const char *name, const char *value)
{
    output_printf(path, "&%s=", name);
    for (const char *at = value; *at; at++)
        output_printf(path, isascii(*at) && isalnum(*at) ? "%c" : "%%%02X", (uint8_t)*at);
}

/* Many versions give the status 500 for these too, though no second try can help. */
static long status_of_code(long code)
{
    switch (code) {
    case UNKNOWN_TABLE:
    case UNKNOWN_DATABASE:
        return HTTP_NOT_FOUND;
    case READONLY:
    case UNKNOWN_USER:
    case WRONG_PASSWORD:
    case REQUIRED_PASSWORD:
    case IP_ADDRESS_NOT_ALLOWED:
    case DATABASE_ACCESS_DENIED:
    case ACCESS_DENIED:
    case AUTHENTICATION_FAILED:
        return HTTP_FORBIDDEN;
    default:
        return HTTP_SERVER_ERROR;
    }
}

/* Once the headers have gone, an exception can only follow the rows.
 * It ends with a newline, whether bare or in a frame, while rows end with the top byte of a sum. */
static long find_exception(struct output *body)
{
    if (!body->size || body->data[body->size - 1] != '\n')
        return 0;
    const char *end = body->data + body->size, *at = end - min_u64(body->size, LONGEST_EXCEPTION);
    for (; (at = memmem(at, (size_t)(end - at), EXCEPTION_START, strlen(EXCEPTION_START))); at++) {
        size_t size = (size_t)(end - at);
        if (memmem(at, min_u64(size, LONGEST_EXCEPTION_START), "Exception", strlen("Exception"))) {
            memmove(body->data, at, size);
            body->size = size;
            return status_of_code(strtol(output_string(body) + strlen(EXCEPTION_START), NULL, 10));
        }
    }
    return 0;
}

struct error *clickhouse_run(struct server *server, const char *sql, const struct output *rows, struct reply *reply)
{
    /* This keeps the status back until it is known, in most cases. */
    CLEANUP(output_free) struct output path = {0};
    output_text(&path, "/?wait_end_of_query=1");
    if (server->options.tenant)
        put_parameter(&path, "database", server->options.tenant);
    struct request request = {
        .headers = {"Content-Type: application/octet-stream"},
        .body = sql,
        .body_size = strlen(sql),
        .reply_limit = rows ? 0 : REPLY_LIMIT,
        .find_failure = find_exception,
    };
    CLEANUP(output_free) struct output packed = {0};
    if (rows) {
        put_parameter(&path, "query", sql);
        output_gzip(&packed, rows->data, rows->size);
        request.headers[1] = "Content-Encoding: gzip";
        request.body = packed.data;
        request.body_size = packed.size;
    }
    request.path = output_string(&path);
    return server_post(server, &request, reply);
}

bool clickhouse_lacks_table(struct reply *reply)
{
    const char *words = output_string(&reply->body);
    return text_starts_with(words, "Code: 60,") || text_starts_with(words, "Code: 60.");
}

struct error *clickhouse_create_table(struct server *server)
{
    CLEANUP(reply_free) struct reply reply = {0};
    return error_wrap(clickhouse_run(server, CREATE_TABLE, NULL, &reply), "cannot create the table " CLICKHOUSE_TABLE);
}
