#include "cli/fleet_input.h"

#include <inttypes.h>
#include <time.h>

#include "base/quantity.h"
#include "base/text.h"
#include "cli/console.h"
#include "store/clickhouse.h"

#define USUAL_SINCE "1h"

enum {
    USUAL_RETRY_S = 5
};

#define AT(member) offsetof(struct fleet_settings, member)

const struct option_spec fleet_options[] = {
    {0, "from", OPTION_STRING, AT(store.server.url), "URL", "sum what was pushed to this ClickHouse", OPTION_OWN},
    {0, "since", OPTION_STRING, AT(since), "TIME", "the pieces from then on, as 10m or 2030-01-31 12:00 (1h)",
     OPTION_OWN},
    {0, "until", OPTION_STRING, AT(until), "TIME", "the pieces that began before then", OPTION_OWN},
    {0},
};

struct error *fleet_check(const struct fleet_settings *settings)
{
    if (fleet_is_source(settings) || !(settings->since || settings->until || store_settings_are_used(&settings->store)))
        return NULL;
    return error_hint(error_new("an option speaks of a fleet's store, and none is named"), "Add --from URL.");
}

static bool parse_date(const char *text, uint64_t *seconds)
{
    static const char *const forms[] = {"%F %T", "%FT%T", "%F %R", "%FT%R", "%F"};
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        struct tm date = {.tm_isdst = -1};
        const char *rest = strptime(text, forms[i], &date);
        struct tm zone = {0};
        const char *end = rest && *rest ? strptime(rest, "%z", &zone) : rest;
        if (end && !*end) {
            time_t time = *rest ? timegm(&date) - zone.tm_gmtoff : mktime(&date);
            *seconds = time > 0 ? (uint64_t)time : 0;
            return true;
        }
    }
    return false;
}

static struct error *parse_moment(const char *text, uint64_t *seconds)
{
    uint64_t now = (uint64_t)time(NULL), ago;
    if (quantity_seconds(text, &ago))
        *seconds = now - min_u64(ago, now);
    else if (!(*text == '@' && text_to_u64(text + 1, seconds)) && !parse_date(text, seconds))
        return error_hint(error_new("'%s' is not a time", text),
                          "Say how long ago (30s, 10m, 2h, 7d), a date (2030-01-31 12:00), or @SECONDS since 1970.");
    return NULL;
}

static struct error *check_request(const struct stack_request *request)
{
    const struct input_settings *input = request->input;
    const struct search_options *search = &input->profile.search;
    if (input->profile.input.path)
        return error_new("there is both a store to ask and a file to read");
    if (request->filter && !filter_is_empty(request->filter))
        return error_hint(error_new("a store has sums, and no samples to filter"), "Use --label, --since and --until.");
    if (search->symfs || search->kallsyms || search->vmlinux || search->ignore_vmlinux || input->hides_python ||
        input->keeps_python_dispatch || input->demangle != CHOICE_UNSET)
        return error_hint(error_new("an option says how to name frames, and a store's are named already"),
                          "Give it to 'sear push'.");
    return NULL;
}

struct error *fleet_read_tree(const struct fleet_settings *settings, const struct stack_request *request,
                              struct flame_tree *tree)
{
    TRY(check_request(request));
    bool quiet = request->quiet;
    const char *since = settings->since ? settings->since : USUAL_SINCE;
    struct fleet_query query = {&settings->store.labels, .until_s = UINT64_MAX, .event = request->event};
    TRY(parse_moment(since, &query.since_s));
    if (settings->until)
        TRY(parse_moment(settings->until, &query.until_s));
    if (query.until_s <= query.since_s)
        return error_new("--until is not later than --since %s", since);

    CLEANUP(server_close) struct server server = {0};
    TRY(store_connect(&settings->store, USUAL_RETRY_S, quiet, &server));
    uint64_t pieces;
    TRY(clickhouse_read(&server, &query, tree, &pieces));
    if (!quiet && pieces)
        console_say("summed %" PRIu64 " samples of %" PRIu64 " piece%s", tree->measure.samples, pieces,
                    pieces == 1 ? "" : "s");
    else if (!quiet)
        console_say("no piece since %s matches", since);
    return NULL;
}

const char *fleet_title(const struct fleet_settings *settings, struct arena *strings)
{
    const char *title = "Fleet";
    vec_foreach (label, &settings->store.labels)
        title = arena_printf(strings, "%s %s=%s", title, label->name, label->value);
    title = arena_printf(strings, "%s since %s", title, settings->since ? settings->since : USUAL_SINCE);
    return settings->until ? arena_printf(strings, "%s until %s", title, settings->until) : title;
}

void fleet_settings_free(struct fleet_settings *settings)
{
    labels_free(&settings->store.labels);
}
