/* Targets for what people write: events, probes and configuration files. */
#include "base/ini.h"
#include "base/text.h"
#include "cli/config.h"
#include "cli/report_options.h"
#include "events/event_list.h"
#include "events/probe/filter.h"
#include "events/probe/syntax.h"
#include "fuzz/fuzz.h"

void fuzz_events(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *text = fuzz_text(bytes, size);
    CLEANUP(event_list_free) struct event_list list = {0};
    if (fuzz_failed(event_list_parse(&list, text)))
        fuzz_require(!list.events.count, "a faulty list adds no event");
    for (size_t i = 0; i < list.events.count; i++) {
        fuzz_require(list.events.items[i].leader <= i, "members follow their leader");
        event_list_restrict_to_user(&list, i);
        fuzz_use_text(list.events.items[i].name);
    }
}

void fuzz_probe(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *text = fuzz_text(bytes, size);
    CLEANUP(arena_free) struct arena arena = {0};
    struct probe_spec spec;
    if (!fuzz_failed(probe_parse(text, &arena, &spec)))
        for (const struct probe_argument *argument = spec.arguments; argument; argument = argument->next)
            fuzz_use_text(argument->text);
    fuzz_failed(probe_parse_lines(text, &arena, &spec));
    if (!fuzz_failed(probe_filter_check(text)))
        probe_filter_matches(text, "probe:vfs_read");
}

static void set_and_read_back(const char *text)
{
    static const char name[] = "report.sort_order", value[] = " a \"b\" # c\\";
    AUTO_FREE char *changed = ini_set(text, name, value);
    CLEANUP(ini_free) struct ini ini = ini_parse(changed);
    const char *last = "";
    vec_foreach (variable, &ini.variables)
        if (text_equals(variable->name, name))
            last = variable->value;
    fuzz_require(text_equals(last, value), "a variable has the value that it was set to");
}

void fuzz_config(const uint8_t *bytes, size_t size)
{
    CLEANUP(config_free) struct config config = {0};
    if (fuzz_failed(config_load_file(&config, fuzz_file(bytes, size))))
        return;
    vec_foreach (variable, &config.variables) {
        bool flag;
        fuzz_failed(config_get_bool(&config, variable->name, &flag));
    }
    CLEANUP(report_settings_free) struct report_settings settings = REPORT_SETTINGS_DEFAULT;
    fuzz_failed(report_settings_configure(&settings, &config));
    AUTO_FREE char *text = fuzz_text(bytes, size);
    set_and_read_back(text);
}
