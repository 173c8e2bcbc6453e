/* Events on a made-up hybrid processor with two memory controllers. */
#include <ftw.h>
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "events/event_list.h"
#include "unit.h"

#define LIST CLEANUP(event_list_free) struct event_list

static const char *const sysfs_files[][2] = {
    {"cpu_core/type", "4"},
    {"cpu_core/cpus", "0-3"},
    {"cpu_core/format/event", "config:0-7"},
    {"cpu_core/format/umask", "config:8-15"},
    {"cpu_core/format/backward", "config:9-3"},
    {"cpu_core/format/beyond", "config:60-64"},
    {"cpu_core/events/slots", "event=0,umask=4"},
    {"cpu_core/events/topdown-retiring", "event=0,umask=0x80"},
    {"cpu_core/events/loop", "loop"},
    {"cpu_core/events/paced", "event=1,period=2003"},
    {"cpu_atom/type", "10"},
    {"cpu_atom/cpus", "4-7"},
    {"uncore_imc_2/type", "22"},
    {"uncore_imc_2/cpumask", "0"},
    {"uncore_imc_10/type", "30"},
    {"uncore_imc_10/cpumask", "0"},
    {"uncore_imc_10/format/wide", "config3:0-63"},
    {"uncore_imc_10/events/level", "config=7"},
    {"uncore_imc_10/events/level.scale", "0.25"},
    {"uncore_imc_10/events/level.unit", "Joules"},
    {"uncore_imc_10/events/level.per-pkg", "1"},
    {"uncore_imc_10/events/level.snapshot", "1"},
    {"uncore_imc_free_running_0/type", "31"},
};

static int make_sysfs(UNUSED void **state)
{
    char root[] = "/tmp/sear-sysfs-XXXXXX";
    assert_non_null(mkdtemp(root));
    for (size_t i = 0; i < ARRAY_SIZE(sysfs_files); i++) {
        AUTO_FREE char *path = xasprintf("%s/bus/event_source/devices/%s", root, sysfs_files[i][0]);
        AUTO_FREE char *folder = xstrndup(path, (size_t)(strrchr(path, '/') - path));
        assert_succeeds(file_make_directories(folder, 0700));
        FILE *file = fopen(path, "w");
        assert_true(file && fprintf(file, "%s\n", sysfs_files[i][1]) > 0 && fclose(file) == 0);
    }
    return setenv("SYSFS_PATH", root, true) | setenv("PERF_CPUID", "GenuineIntel-6-97-2", true) |
           setenv("TRACEFS_PATH", root, true);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind, UNUSED struct FTW *walk)
{
    return remove(path);
}

static int remove_sysfs(UNUSED void **state)
{
    return nftw(sysfs_root(), remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void count_warning(void *count, UNUSED const char *message)
{
    ++*(int *)count;
}

/* The layout has "|" before each leader. */
static void assert_layout(const char *cputype, const char *text, const char *layout, int expected_warnings)
{
    int warnings = 0;
    LIST list = {.options = {cputype, .notifier = &(struct notifier){count_warning, .context = &warnings}}};
    assert_succeeds(event_list_parse(&list, text));
    const char *found = "";
    for (size_t i = 0; i < list.events.count; i++)
        found = arena_printf(&list.arena, "%s%s%s", found, list.events.items[i].leader == i ? "|" : " ",
                             list.events.items[i].name);
    assert_string_equal(found, layout);
    assert_int_equal(warnings, expected_warnings);
}

TEST(a_group_is_repeated_on_each_pmu)
{
    assert_layout(NULL, "{cycles,branches}", "|cpu_atom/cycles/ cpu_atom/branches/|cpu_core/cycles/ cpu_core/branches/",
                  0);
    assert_layout(NULL, "{cs,cycles}", "|cpu_atom/cs/ cpu_atom/cycles/|cpu_core/cs/ cpu_core/cycles/", 0);
    assert_layout("core", "{cycles,cs,branches}", "|cpu_core/cycles/ cs cpu_core/branches/", 0);
    assert_layout(NULL, "{imc/config=1/,imc/config=2/}",
                  "|uncore_imc_2/config=1/ uncore_imc_2/config=2/|uncore_imc_10/config=1/ uncore_imc_10/config=2/", 0);
}

TEST(a_group_that_spans_pmus_is_split_with_a_warning)
{
    assert_layout("core", "{cycles,cpu_atom/branches/}", "|cpu_core/cycles/|cpu_atom/branches/", 1);
    assert_layout(NULL, "{duration_time,cs,faults}", "|cs faults|duration_time", 0);
}

TEST(slots_lead_the_topdown_events)
{
    assert_layout(NULL, "{topdown-retiring,slots}", "|cpu_core/slots/ cpu_core/topdown-retiring/", 0);
    assert_layout(NULL, "cs,slots,cpu_core/topdown-retiring/,cs", "|cs|cpu_core/slots/ cpu_core/topdown-retiring/|cs",
                  0);
}

TEST(what_one_word_expands_to_stays_linked_across_groups)
{
    LIST list = {0};
    assert_succeeds(event_list_parse(&list, "cs,{cycles,branches}:D"));
    const size_t first_alike[] = {0, 1, 2, 1, 2};
    assert_int_equal(list.events.count, ARRAY_SIZE(first_alike));
    for (size_t i = 0; i < ARRAY_SIZE(first_alike); i++) {
        assert_int_equal(list.events.items[i].first_alike, first_alike[i]);
        assert_int_equal(list.events.items[i].attr.pinned, i == 1 || i == 3);
    }
    assert_string_equal(list.events.items[4].plain_name, "branches");
    assert_string_equal(list.events.items[4].pmu->cpus, "0-3");
}

TEST(an_alias_brings_its_scale_unit_and_period)
{
    LIST list = {0};
    assert_succeeds(event_list_parse(&list, "LEVEL,paced,imc/wide=0xffffffffffffffff/"));
    const struct event_spec *events = list.events.items;
    assert_int_equal(list.events.count, 3);
    assert_true(events[0].scale == 0.25 && events[0].is_per_package && events[0].is_snapshot);
    assert_string_equal(events[0].unit, "Joules");
    assert_true(events[1].default_period == 2003 && !events[1].has_rate);
    assert_int_equal(events[2].whole_attr.words[16], UINT64_MAX);
}

TEST(terms_that_override_options_are_collected)
{
    LIST list = {0};
    assert_succeeds(event_list_parse(&list, "cs/call-graph=dwarf,stack-size=4096,no-inherit,time=0/"));
    const struct event_overrides *overrides = &list.events.items[0].overrides;
    assert_string_equal(overrides->call_graph, "dwarf");
    assert_int_equal(overrides->stack_size.value, 4096);
    assert_true(overrides->inherit.is_set && !overrides->inherit.value && !overrides->overwrite.is_set);
    assert_true(overrides->time.is_set && !overrides->time.value);
}

TEST(malformed_sysfs_entries_are_refused)
{
    LIST list = {0};
    assert_fails_with(event_list_parse(&list, "cpu_core/backward=1/"), "no term");
    assert_fails_with(event_list_parse(&list, "cpu_core/beyond=1/"), "no term");
    assert_fails_with(event_list_parse(&list, "loop"), "cannot use 'loop'");
}

static void assert_groups_are_whole(const struct event_list *list)
{
    for (size_t i = 0; i < list->events.count; i++) {
        const struct event_spec *event = &list->events.items[i];
        assert_true(event->leader <= i && event->first_alike <= i);
        assert_in_range(event->leader + list->events.items[event->leader].group_size, i + 1, list->events.count);
    }
}

TEST(random_text_gives_whole_groups_or_an_error)
{
    static const char *const pieces[] = {
        "{",    "}",          ",",     ",",     "/",         "/",     ":",
        "=",    "'",          " ",     "*",     "[",         "\xff",  "u",
        "ppp",  "cycles",     "cs",    "r1a2",  "mem",       "0x10",  "cpu_core/",
        "imc/", "{cycles,cs", "event", "name=", "..",        "level", "slots",
        "loop", "config",     "%n",    "rw",    "user_time", "cpu",   "99999999999999999999"};
    uint64_t seed = 0;
    size_t accepted = 0;
    LIST list = {0};
    for (int round = 0; round < 5000; round++) {
        const char *text = "";
        for (uint64_t left = hash_u64(seed++) % 8; left; left--)
            text = arena_printf(&list.arena, "%s%s", text, pieces[hash_u64(seed++) % ARRAY_SIZE(pieces)]);
        list.events.count = 0;
        CLEANUP(error_freep) struct error *error = event_list_parse(&list, text);
        assert_int_equal(error != NULL, list.events.count == 0);
        assert_groups_are_whole(&list);
        accepted += !error;
    }
    assert_true(accepted > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_group_is_repeated_on_each_pmu),
                                       cmocka_unit_test(a_group_that_spans_pmus_is_split_with_a_warning),
                                       cmocka_unit_test(slots_lead_the_topdown_events),
                                       cmocka_unit_test(what_one_word_expands_to_stays_linked_across_groups),
                                       cmocka_unit_test(an_alias_brings_its_scale_unit_and_period),
                                       cmocka_unit_test(terms_that_override_options_are_collected),
                                       cmocka_unit_test(malformed_sysfs_entries_are_refused),
                                       cmocka_unit_test(random_text_gives_whole_groups_or_an_error)};
    return cmocka_run_group_tests(tests, make_sysfs, remove_sysfs);
}
