#include "store/clickhouse_table.h"

#include <ctype.h>

#include "base/gzip.h"
#include "base/text.h"

#define REPLY_LIMIT ((size_t)2 << 30)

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

struct error *clickhouse_run(struct server *server, const char *sql, const struct output *rows, struct reply *reply)
{
    /* Otherwise a query that fails half-way still has the status of success. */
    CLEANUP(output_free) struct output path = {0};
    output_text(&path, "/?wait_end_of_query=1");
    if (server->options.tenant)
        put_parameter(&path, "database", server->options.tenant);
    struct request request = {
        .headers = {"Content-Type: application/octet-stream"},
        .body = sql,
        .body_size = strlen(sql),
        .reply_limit = rows ? 0 : REPLY_LIMIT,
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
