#include "cli/completion_values.h"

#include "base/text.h"
#include "base/utf8.h"
#include "cli/commands.h"
#include "cli/config.h"
#include "cli/input.h"
#include "events/probe/target.h"
#include "perfdata/source.h"
#include "view/annotate/hot_list.h"
#include "view/list/gather.h"
#include "view/report/figure.h"
#include "view/report/sort_key.h"
#include "view/script/fields.h"

static bool is_printable(const char *text)
{
    for (size_t left = strlen(text), size; left; left -= size, text += size)
        if (!(size = utf8_printable_size(text, left)))
            return false;
    return true;
}

void completion_offer(struct completion *completion, const char *candidate, const char *meaning)
{
    if (!*candidate || !text_starts_with(candidate, completion->stem) || !is_printable(candidate) ||
        (completion->is_in_list && strchr(candidate, ',')))
        return;
    if (intern_is_new(&completion->offered, candidate, strlen(candidate)))
        output_printf(&completion->candidates, "%s\t%s\n", candidate, meaning && is_printable(meaning) ? meaning : "");
}

static struct error *offer_commands(struct completion *completion)
{
    for (const struct command *const *command = all_commands; *command; command++)
        completion_offer(completion, (*command)->name, (*command)->summary);
    return NULL;
}

static struct error *offer_events(struct completion *completion)
{
    CLEANUP(config_free) struct config config = {0};
    TRY(config_load(&config));
    const char *folder = config_string(&config, "events.folder", NULL);
    CLEANUP(pmu_set_free) struct pmu_set pmus = {0};
    CLEANUP(vendor_catalog_freep) struct vendor_catalog *catalog = vendor_catalog_new(folder);
    CLEANUP(list_entries_free) struct list_entries list = {0};
    TRY(list_gather(&(struct list_sources){&pmus, catalog}, &(struct list_query){0}, &list));
    vec_foreach (entry, &list.entries) {
        /* "mem:<addr>[/len][:access]" is a form, and no name. */
        if (strpbrk(entry->name, "<[") || text_equals(entry->name, "rNNN"))
            continue;
        completion_offer(completion, entry->name, entry->type);
        completion_offer(completion, entry->alias ? entry->alias : "", entry->type);
    }
    return NULL;
}

static struct error *offer_columns(struct completion *completion)
{
    for (size_t i = 0; sort_key_at(i); i++)
        completion_offer(completion, sort_key_at(i)->name, NULL);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        completion_offer(completion, figures[i].name, NULL);
    return NULL;
}

static struct error *offer_script_fields(struct completion *completion)
{
    completion->stem += strspn(completion->stem, "+-");
    for (enum field field = 0; field < FIELD_COUNT; field++)
        if (field_name(field))
            completion_offer(completion, field_name(field), NULL);
    return NULL;
}

static struct error *offer_sampled_functions(struct completion *completion)
{
    const char *path = completion->recording ? completion->recording : "perf.data";
    if (!source_last_write(path))
        return NULL;
    /* A key press should not wait for the network. */
    unsetenv("DEBUGINFOD_URLS");
    struct input_settings input = {0};
    TRY(input_add_path(&input, path));
    CLEANUP(profile_closep) struct profile *profile = NULL;
    TRY(input_open(&input, true, &profile));
    CLEANUP(hot_list_free) struct hot_list list = {0};
    const struct filter everything = {0};
    TRY(hot_list_collect(&list, profile, &(struct hot_list_options){.filter = &everything}));
    vec_foreach (hot, &list.functions)
        completion_offer(completion, hot->function->name, NULL);
    return NULL;
}

/* Those of the program that the line has named, or else of the kernel. */
static struct error *offer_probed_functions(struct completion *completion)
{
    const struct probe_options options = {.program = completion->program};
    CLEANUP(probe_target_close) struct probe_target target = {0};
    TRY(probe_target_open(&target, &options));
    vec_foreach (symbol, &target.image.symbols)
        if (symbol->is_function)
            completion_offer(completion, symbol->name, NULL);
    return NULL;
}

static struct error *offer_functions(struct completion *completion)
{
    bool probes = option_of_name(completion->command, "exec");
    return probes ? offer_probed_functions(completion) : offer_sampled_functions(completion);
}

/* By the names that the option tables give to values. */
static const struct value_source {
    const char *values;
    const char *kind;
    struct error *(*offer)(struct completion *completion);
    const char *separators; /* between the items of a list */
} sources[] = {
    {"FILE PATH NAME|FILE", "files"},
    {"FILES", "files", NULL, ","},
    {"DIR", "folders"},
    {"COMMAND", "programs"},
    {"SUBCOMMAND", "words", offer_commands},
    {"EVENT EVENTS", "words", offer_events, ",{"},
    {"KEYS FIELDS", "words", offer_columns, ","},
    {"[TYPE:]LIST", "words", offer_script_fields, ",:"},
    {"FUNCTION PROBE POINT LINES", "words", offer_functions},
    {"FUNCTIONS", "words", offer_functions, ","},
};

static const struct value_source *find_source(const char *value)
{
    for (const struct value_source *source = sources; source < sources + ARRAY_SIZE(sources); source++) {
        AUTO_FREE char *values = xstrdup(source->values);
        for (char *rest = values; rest;)
            if (text_equals(strsep(&rest, " "), value))
                return source;
    }
    return NULL;
}

static void move_to_last_item(struct completion *completion, const char *separators)
{
    for (const char *separator; (separator = strpbrk(completion->stem, separators));)
        completion->stem = separator + 1;
    completion->is_in_list = true;
}

static void offer_choices(struct completion *completion, const char *choices)
{
    move_to_last_item(completion, ",");
    AUTO_FREE char *copy = xstrdup(choices);
    for (char *rest = copy; rest;)
        completion_offer(completion, strsep(&rest, " "), NULL);
}

void completion_offer_values(struct completion *completion, const struct option_spec *spec)
{
    if (spec->choices)
        offer_choices(completion, spec->choices);
    const struct value_source *source = spec->value ? find_source(spec->value) : NULL;
    if (!source)
        return;
    completion->kind = source->kind;
    if (source->separators)
        move_to_last_item(completion, source->separators);
    if (source->offer)
        error_free(source->offer(completion));
}
