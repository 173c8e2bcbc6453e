#include "cli/store_options.h"

#include "base/quantity.h"
#include "cli/console.h"

enum {
    USUAL_TIMEOUT_S = 120
};

static struct error *parse_label(void *labels, const struct option_use *use)
{
    return labels_parse(labels, use->value);
}

static struct error *parse_seconds(const char *text, uint64_t *seconds)
{
    if (!quantity_seconds(text, seconds))
        return error_new("'%s' is not a time such as 30s, 10m, 2h or 1d", text);
    return NULL;
}

static struct error *parse_timeout(void *seconds, const struct option_use *use)
{
    TRY(parse_seconds(use->value, seconds));
    return *(uint64_t *)seconds ? NULL : error_new("a request cannot be answered in no time");
}

static struct error *parse_retry_time(void *field, const struct option_use *use)
{
    struct store_settings *settings = field;
    settings->has_retry_time = true;
    return parse_seconds(use->value, &settings->server.retry_s);
}

#define AT(member) offsetof(struct store_settings, member)

const struct option_spec store_options[] = {
    {0, "label", OPTION_CUSTOM, AT(labels), "NAME=VALUE", "a label of the pieces in the store; may be repeated",
     OPTION_OWN, parse_label},
    {0, "tenant", OPTION_STRING, AT(server.tenant), "NAME", "ClickHouse's database, or Pyroscope's tenant", OPTION_OWN},
    {0, "credentials", OPTION_STRING, AT(server.credentials_path), "FILE",
     "a file with user= and password=, or token=", OPTION_OWN},
    {0, "request-timeout", OPTION_CUSTOM, AT(server.timeout_s), "TIME", "how long the store may take to answer (2m)",
     OPTION_OWN, parse_timeout},
    {0, "retry-for", OPTION_CUSTOM, 0, "TIME", "how long to keep trying a request (push: 5m; flame: 5s)", OPTION_OWN,
     parse_retry_time},
    {0},
};

bool store_settings_are_used(const struct store_settings *settings)
{
    const struct server_options *server = &settings->server;
    return settings->labels.count || server->tenant || server->credentials_path || server->timeout_s ||
           settings->has_retry_time;
}

struct error *store_connect(const struct store_settings *settings, uint64_t usual_retry_s, bool quiet,
                            struct server *server)
{
    struct server_options options = settings->server;
    options.notifier = console_notifier(quiet);
    if (!options.timeout_s)
        options.timeout_s = USUAL_TIMEOUT_S;
    if (!settings->has_retry_time)
        options.retry_s = usual_retry_s;
    return server_open(server, &options);
}
