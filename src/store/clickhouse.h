/* A fleet's stacks, summed by ClickHouse. docs/fleet.md describes the table. */
#pragma once

#include "store/labels.h"
#include "store/server.h"
#include "view/flame/event_choice.h"
#include "view/flame/tree.h"

struct fleet_query {
    const label_list *labels;  /* a piece must have them all */
    uint64_t since_s, until_s; /* since 1970; a piece must start at the first or later, and before the second */
    const char *event;         /* as in struct flame_source */
};

/* Fills a tree, and leaves it unfinished. It stays empty if no piece matches. */
MUST_USE struct error *clickhouse_read(struct server *server, const struct fleet_query *query, struct flame_tree *tree,
                                       uint64_t *pieces);
