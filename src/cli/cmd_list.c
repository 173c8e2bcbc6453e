#include <sys/ioctl.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/config.h"
#include "cli/console.h"
#include "cli/pager.h"
#include "view/list/gather.h"
#include "view/list/print.h"

enum {
    USUAL_WIDTH = 80
};

struct list_settings {
    struct list_query query;
    struct list_style style;
    const char *cputype, *output;
    bool as_json, as_names;
};

#define AT(member) offsetof(struct list_settings, member)

static const struct option_spec list_options[] = {
    {'d', "desc", OPTION_FLAG, AT(style.shows_summaries), NULL, "describe each vendor event (default; or --no-desc)"},
    {'v', "long-desc", OPTION_FLAG, AT(style.shows_descriptions), NULL, "describe it at length"},
    {0, "details", OPTION_FLAG, AT(style.shows_encodings), NULL, "add the terms that each name stands for"},
    {0, "deprecated", OPTION_FLAG, AT(query.wants_deprecated), NULL, "add the events that their vendor has retired"},
    {0, "cputype", OPTION_STRING, AT(cputype), "TYPE", "on a hybrid processor, only the events of core or atom",
     .choices = "core atom"},
    {0, "unit", OPTION_STRING, AT(query.unit), "PMU", "only the events of that PMU"},
    {'j', "json", OPTION_FLAG, AT(as_json), NULL, "print a JSON array"},
    {0, "raw-dump", OPTION_FLAG, AT(as_names), NULL, "print only the names, on one line"},
    {'o', "output", OPTION_STRING, AT(output), "FILE", "write there instead of standard output"},
    {0, "debug", OPTION_LACKING},
    {0},
};

static struct error *check_word(const char *word)
{
    static const char *const lacking[] = {"metric", "metrics", "metricgroup", "metricgroups", "pfm"};
    for (size_t i = 0; i < ARRAY_SIZE(lacking); i++)
        if (text_equals(word, lacking[i]))
            return error_hint(error_new("sear has no events of the kind '%s'", word),
                              "The kinds are hw, sw, cache, pmu, tracepoint and sdt. To search the names, use '*%s'.",
                              word);
    return NULL;
}

static struct error *choose_pmus(struct list_settings *settings, struct pmu_set *pmus)
{
    if (settings->cputype) {
        settings->query.cputype = pmu_find_cputype(pmus, settings->cputype);
        if (!settings->query.cputype)
            return error_new("--cputype %s: this processor has no cores of that type", settings->cputype);
    }
    const char *unit = settings->query.unit;
    if (!unit || text_equals(unit, "tool"))
        return NULL;
    vec_foreach (pmu, pmu_all(pmus))
        if (pmu_matches(*pmu, unit))
            return NULL;
    return error_hint(error_new("--unit %s: this machine has no such PMU", unit),
                      "The PMUs are the folders in %s/bus/event_source/devices.", sysfs_root());
}

/* With no words, everything. */
static struct error *gather(const struct list_sources *sources, struct list_query query, char **words,
                            struct list_entries *list)
{
    if (!*words)
        return list_gather(sources, &query, list);
    for (; *words; words++) {
        size_t before = list->entries.count;
        query.word = *words;
        TRY(check_word(query.word));
        TRY(list_gather(sources, &query, list));
        if (list->entries.count == before)
            notify_warning(sources->notifier, "nothing that can be counted here matches '%s'%s", query.word,
                           pmu_cores(sources->pmus)->count ? "" : "; this machine exposes no hardware counters");
    }
    return NULL;
}

static struct error *write_list(const struct list_settings *settings, const struct list_entries *list,
                                struct output *out)
{
    if (settings->as_json)
        list_print_json(list, out);
    else if (settings->as_names)
        list_print_names(list, out);
    else
        list_print(list, &settings->style, out);
    return output_flush(out);
}

static struct error *save(const struct list_settings *settings, const struct list_entries *list)
{
    CLEANUP(new_file_discard) struct new_file file = {0};
    TRY(new_file_open(&file, settings->output, 0666));
    CLEANUP(output_free) struct output out = output_to(file.fd, settings->output);
    TRY(write_list(settings, list, &out));
    return new_file_commit(&file);
}

static struct error *show(struct list_settings *settings, const struct list_entries *list)
{
    struct winsize window;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col)
        settings->style.width = window.ws_col;
    CLEANUP(output_free) struct output out = console_output();
    if (!settings->as_names)
        pager_start(&out);
    return write_list(settings, list, &out);
}

static bool wants_descriptions(const struct list_settings *settings)
{
    return !settings->as_names && (settings->style.shows_summaries || settings->style.shows_descriptions);
}

static struct error *run_list(struct invocation *call)
{
    struct list_settings settings = {.style = {.shows_summaries = true, .width = USUAL_WIDTH}};
    TRY(options_parse(&list_command, &settings, call));
    if (settings.as_json && settings.as_names)
        return error_new("--json cannot be used with --raw-dump");
    settings.query.wants_deprecated |= settings.as_json;
    settings.query.wants_encodings = settings.as_json || settings.style.shows_encodings;

    const char *folder = config_string(call->config, "events.folder", NULL);
    CLEANUP(pmu_set_free) struct pmu_set pmus = {0};
    TRY(choose_pmus(&settings, &pmus));
    CLEANUP(vendor_catalog_freep) struct vendor_catalog *catalog = vendor_catalog_new(folder);
    CLEANUP(vendor_describer_freep) struct vendor_describer *describer = vendor_describer_new();
    const struct list_sources sources = {&pmus, catalog, wants_descriptions(&settings) ? describer : NULL,
                                         console_notifier(false)};

    CLEANUP(list_entries_free) struct list_entries list = {0};
    TRY(gather(&sources, settings.query, call->argv, &list));
    return settings.output ? save(&settings, &list) : show(&settings, &list);
}

const struct command list_command = {
    .name = "list",
    .summary = "List the events that this machine can count",
    .usage = "[OPTIONS] [hw|sw|cache|pmu|tracepoint|PATTERN]...",
    .description = "A pattern is a glob that may match any part of an event's name or topic, in any letter case. "
                   "With a colon, it is matched against the whole names of tracepoints.",
    .groups = (const struct option_group[]){{list_options, 0}, {0}},
    .operand = {.choices = "hw sw cache pmu tracepoint sdt"},
    .run = run_list,
};
