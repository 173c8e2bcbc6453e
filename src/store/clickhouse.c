#include "store/clickhouse.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "store/clickhouse_table.h"
#include "view/export/stacks.h"

enum {
    MOST_EVENTS = 10000
};

struct stored_event {
    const char *name;
    bool is_time;
    uint64_t samples, pieces;
};

struct reading {
    struct server *server;
    struct output condition; /* on time and labels */
    VEC(struct stored_event) events;
    struct arena names;
};

static void reading_free(struct reading *reading)
{
    output_free(&reading->condition);
    vec_free(&reading->events);
    arena_free(&reading->names);
}

/* No byte of the text can end the literal. */
static void put_literal(struct output *sql, const char *text)
{
    output_char(sql, '\'');
    for (const char *at = text; *at; at++)
        output_printf(sql, "\\x%02X", (uint8_t)*at);
    output_char(sql, '\'');
}

static void put_condition(struct output *sql, const struct fleet_query *query)
{
    output_printf(sql, "time >= toDateTime(%" PRIu64 ") AND time < toDateTime(%" PRIu64 ")",
                  min_u64(query->since_s, UINT32_MAX), min_u64(query->until_s, UINT32_MAX));
    vec_foreach (label, query->labels) {
        AUTO_FREE char *pair = clickhouse_label(label);
        output_text(sql, " AND has(labels, ");
        put_literal(sql, pair);
        output_char(sql, ')');
    }
}

/* Of each piece it takes one upload that has all its rows, and of that each row once. */
static void put_distinct_rows(struct output *sql, struct reading *reading, const char *columns, const char *more)
{
    const char *condition = output_string(&reading->condition);
    output_printf(sql,
                  "(SELECT upload, part, %s FROM " CLICKHOUSE_TABLE " WHERE %s%s AND upload IN "
                  "(SELECT min(upload) FROM (SELECT piece, upload FROM " CLICKHOUSE_TABLE " WHERE %s "
                  "GROUP BY piece, upload HAVING uniqExact(part) = max(parts)) GROUP BY piece) "
                  "LIMIT 1 BY upload, part)",
                  columns, condition, more, condition);
}

static struct cursor read_rows(const struct reply *reply)
{
    struct cursor in = cursor_over(reply->body.data, reply->body.size);
    in.swapped = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    return in;
}

static struct cursor read_string(struct cursor *in)
{
    return cursor_slice(in, cursor_uleb128(in));
}

static struct error *list_events(struct reading *reading)
{
    CLEANUP(output_free) struct output sql = {0};
    output_text(&sql,
                "SELECT event, toUInt8(min(unit = '" STACK_UNIT_TIME "')), sum(samples), uniqExact(upload) FROM ");
    put_distinct_rows(&sql, reading, "event, unit, samples", "");
    output_text(&sql, " GROUP BY event ORDER BY min(part), sum(samples) DESC, event FORMAT RowBinary");
    CLEANUP(reply_free) struct reply reply = {0};
    struct error *error = clickhouse_run(reading->server, output_string(&sql), NULL, &reply);
    if (error)
        return clickhouse_lacks_table(&reply) ? error_hint(error, "Nothing has been pushed there yet.") : error;

    struct cursor in = read_rows(&reply);
    while (cursor_left(&in)) {
        struct cursor name = read_string(&in);
        struct stored_event event = {arena_copy(&reading->names, name.at, cursor_left(&name))};
        uint8_t is_time = cursor_u8(&in);
        event.is_time = is_time;
        event.samples = cursor_u64(&in);
        event.pieces = cursor_u64(&in);
        vec_push(&reading->events, event);
        if (is_time > 1 || !event.pieces || reading->events.count > MOST_EVENTS)
            cursor_fail(&in);
    }
    return in.failed ? server_is_not(reading->server, "ClickHouse") : NULL;
}

static void read_stack(struct cursor *in, struct flame_tree *tree)
{
    struct cursor kinds = read_string(in);
    if (cursor_uleb128(in) != cursor_left(&kinds))
        cursor_fail(in);
    uint32_t node = FLAME_ROOT;
    while (cursor_left(&kinds) && !in->failed) {
        struct cursor name = read_string(in);
        node = flame_tree_child(tree, node, flame_tree_name(tree, (const char *)name.at, cursor_left(&name)),
                                clickhouse_letter_kind((char)cursor_u8(&kinds)));
    }
    flame_tree_add(tree, node, cursor_u64(in));
}

static struct error *sum_stacks(struct reading *reading, struct flame_choice choice, struct flame_tree *tree)
{
    CLEANUP(output_free) struct output events = {0};
    output_text(&events, " AND event IN (");
    put_literal(&events, reading->events.items[choice.event].name);
    output_text(&events, ", ");
    put_literal(&events, reading->events.items[choice.waiting].name);
    output_char(&events, ')');

    CLEANUP(output_free) struct output sql = {0};
    output_text(&sql, "SELECT letters, stack, sum(weight) FROM ");
    put_distinct_rows(&sql, reading, "frames, kinds, weights", output_string(&events));
    output_text(&sql, " ARRAY JOIN frames AS stack, kinds AS letters, weights AS weight "
                      "GROUP BY letters, stack FORMAT RowBinary");
    CLEANUP(reply_free) struct reply reply = {0};
    TRY(clickhouse_run(reading->server, output_string(&sql), NULL, &reply));
    struct cursor in = read_rows(&reply);
    while (cursor_left(&in))
        read_stack(&in, tree);
    return error_wrap(cursor_error(&in, "reply"), "%s", reading->server->url);
}

static struct error *choose_event(const struct reading *reading, const char *wanted, struct flame_choice *choice)
{
    AUTO_VEC VEC(const char *) names = {0};
    vec_foreach (event, &reading->events)
        vec_push(&names, event->name);
    const struct flame_source source = {.event = wanted, .notifier = reading->server->options.notifier};
    return flame_choose_event(&source, names.items, names.count, choice);
}

struct error *clickhouse_read(struct server *server, const struct fleet_query *query, struct flame_tree *tree,
                              uint64_t *pieces)
{
    *pieces = 0;
    CLEANUP(reading_free) struct reading reading = {server};
    put_condition(&reading.condition, query);
    TRY(list_events(&reading));
    if (!reading.events.count)
        return NULL;
    struct flame_choice choice;
    TRY(choose_event(&reading, query->event, &choice));

    const struct stored_event *event = &reading.events.items[choice.event];
    const struct stored_event *waiting = &reading.events.items[choice.waiting];
    bool is_wall_clock = flame_choice_is_wall_clock(choice);
    tree->measure = (struct flame_measure){
        .event = is_wall_clock ? WALL_CLOCK_NAME : intern_string(&tree->names, event->name),
        .is_time = event->is_time,
        .samples = event->samples + (is_wall_clock ? waiting->samples : 0),
    };
    *pieces = max_u64(event->pieces, waiting->pieces);
    return sum_stacks(&reading, choice, tree);
}
