/* What writing to ClickHouse and reading from it agree on. Stored rows never change their meaning: a table that
 * differs gets another number. All SQL here is taken both by version 18.16 and by current ones. */
#pragma once

#include "store/labels.h"
#include "store/server.h"
#include "view/flame/tree.h"

#define CLICKHOUSE_TABLE "sear_stacks_v1"

/* How the kind of a frame is stored. An unknown letter reads as native code. */
char clickhouse_kind_letter(enum flame_kind kind);
enum flame_kind clickhouse_letter_kind(char letter);

/* As the column of labels holds it, for the caller to free. */
static inline char *clickhouse_label(const struct label *label)
{
    return xasprintf("%s=%s", label->name, label->value);
}

/* Runs a statement. The rows, which may be NULL, are the data of an INSERT. */
MUST_USE struct error *clickhouse_run(struct server *server, const char *sql, const struct output *rows,
                                      struct reply *reply);

/* Whether a statement failed for want of the table. */
bool clickhouse_lacks_table(struct reply *reply);

MUST_USE struct error *clickhouse_create_table(struct server *server);
