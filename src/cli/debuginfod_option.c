#include "cli/debuginfod_option.h"

#include "binary/debuginfod.h"
#include "cli/config.h"

static struct error *parse_urls(void *field, const struct option_use *use)
{
    struct debuginfod_settings *settings = field;
    free(settings->urls);
    settings->urls = use->negated ? NULL : xstrdup(use->value ? use->value : DEBUGINFOD_SYSTEM);
    return NULL;
}

const struct option_spec debuginfod_options[] = {
    {0, "debuginfod", OPTION_CUSTOM, 0, "URLS",
     "download missing files into the build-id cache (default URLS: $DEBUGINFOD_URLS)",
     OPTION_VALUE_ATTACHED | OPTION_NEGATABLE, parse_urls},
    {0},
};

void debuginfod_configure(struct debuginfod_settings *settings, const struct config *config, const char *variable)
{
    const char *urls = config_string(config, variable, NULL);
    settings->urls = urls ? xstrdup(urls) : NULL;
}
