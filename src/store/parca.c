/* Parca's ProfileStoreService, through its JSON gateway. */
#include "store/pprof_push.h"

/* "normalized" says that addresses are relative to their files already. */
static void write_body(struct output *body, const char *labels, const char *profile)
{
    output_printf(body, "{\"normalized\":true,\"series\":[{\"labels\":{\"labels\":%s},", labels);
    output_printf(body, "\"samples\":[{\"rawProfile\":%s}]}]}", profile);
}

static const struct pprof_protocol protocol = {
    .name = "Parca",
    .path = "/api/profiles/writeraw",
    /* A message may have 64 MiB. This fits even if it does not compress, and base64 adds a third. */
    .limits = {.size = 32 << 20, .stacks = SIZE_MAX, .depth = UINT32_MAX},
    .write_body = write_body,
};

static struct error *push(struct server *server, const struct piece *piece, struct push_options options,
                          enum push_outcome *outcome)
{
    return pprof_push(&protocol, server, piece, options, outcome);
}

const struct store parca_store = {"parca", push, .keeps_receipts = true};
