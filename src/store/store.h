/* The engines that keep a fleet's profiles. */
#pragma once

#include "store/piece.h"
#include "store/server.h"

struct push_options {
    bool retime; /* the piece is stamped with the present, and not with the time it was recorded */
    bool again;  /* what this user has sent of it before is disregarded */
};

enum push_outcome {
    PUSH_SENT,
    PUSH_KNOWN /* it had been accepted before */
};

struct store {
    const char *name;

    /* Success means that all of the piece is in the store. After a failure it may be pushed again. */
    struct error *(*push)(struct server *server, const struct piece *piece, struct push_options options,
                          enum push_outcome *outcome);
    bool has_tenants, keeps_receipts;
};

/* A new engine is named in these lines. */
extern const struct store clickhouse_store, parca_store, pyroscope_store;
#define STORES &clickhouse_store, &pyroscope_store, &parca_store
#define STORE_NAMES(last_joint) "clickhouse, pyroscope " last_joint " parca"
#define STORE_WORDS "clickhouse pyroscope parca"
