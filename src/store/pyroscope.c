/* Grafana Pyroscope's PusherService, within the limits that it has by default. */
#include "store/pprof_push.h"

enum {
    MOST_LABELS = 30, /* with __name__ */
    LONGEST_NAME = 1024,
    LONGEST_VALUE = 2048,
};

/* The id is a UUID that follows from the content, so a repeat has the same. */
static void write_body(struct output *body, const char *labels, const char *profile)
{
    AUTO_FREE char *content = xasprintf("%s%s", labels, profile);
    struct digest id = digest_of(content, strlen(content));
    output_printf(body, "{\"series\":[{\"labels\":%s,\"samples\":[{\"rawProfile\":%s,", labels, profile);
    output_printf(body, "\"ID\":\"%.8s-%.4s-%.4s-%.4s-%.12s\"}]}]}", id.text, id.text + 8, id.text + 12, id.text + 16,
                  id.text + 20);
}

static const struct pprof_protocol protocol = {
    .name = "Pyroscope",
    .path = "/push.v1.PusherService/Push",
    .tenant_header = "X-Scope-OrgID",
    /* A profile may have 4 MiB, but a request must also fit a burst of 2 MB, labels and all. */
    .limits = {.size = 1900000, .stacks = 16000, .depth = 1000},
    .bytes_per_second = 3800000,
    .oldest_s = 3600,
    .furthest_s = 600,
    .drops_repeats = true,
    .write_body = write_body,
};

static struct error *check_labels(const label_list *labels)
{
    if (labels->count >= MOST_LABELS)
        return error_new("Pyroscope takes %d labels, with __name__, host and service_name", MOST_LABELS);
    vec_foreach (label, labels)
        if (strlen(label->name) > LONGEST_NAME || strlen(label->value) > LONGEST_VALUE)
            return error_new("the label '%.40s' is too long: Pyroscope takes %d bytes of name and %d of value",
                             label->name, LONGEST_NAME, LONGEST_VALUE);
    return NULL;
}

static struct error *push(struct server *server, const struct piece *piece, struct push_options options,
                          enum push_outcome *outcome)
{
    CLEANUP(labels_free) label_list labels = {0};
    labels_suggest_all(&labels, &piece->labels);
    labels_suggest(&labels, "service_name", "sear");
    TRY(check_labels(&labels));
    struct piece with_service = *piece;
    with_service.labels = labels;
    return pprof_push(&protocol, server, &with_service, options, outcome);
}

const struct store pyroscope_store = {"pyroscope", push, .has_tenants = true, .keeps_receipts = true};
