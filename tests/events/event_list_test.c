/* Expected attributes are those that `perf record -vv` prints in version 6.12. */
#include "events/event_list.h"
#include "unit.h"

#define LIST CLEANUP(event_list_free) struct event_list

TEST(names_give_the_type_and_config_of_perf)
{
    static const struct {
        const char *name;
        uint32_t type;
        uint64_t config;
    } cases[] = {
        {"cycles", 0, 0},         {"cpu-cycles", 0, 0},       {"branch-misses", 0, 5},
        {"branches", 0, 4},       {"cpu-clock", 1, 0},        {"cs", 1, 3},
        {"dummy", 1, 9},          {"cgroup-switches", 1, 11}, {"r1a2", 4, 0x1a2},
        {"LLC-loads", 3, 2},      {"l1d-miss", 3, 0x10000},   {"dTLB", 3, 3},
        {"branches-loads", 3, 5}, {"l1i-prefetch", 3, 0x201}, {"node-prefetch-misses", 3, 0x10206},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        LIST list = {0};
        assert_succeeds(event_list_parse(&list, cases[i].name));
        assert_int_equal(list.events.items[0].attr.type, cases[i].type);
        assert_int_equal(list.events.items[0].attr.config, cases[i].config);
        assert_string_equal(list.events.items[0].name, cases[i].name);
    }
}

static void assert_excludes(const struct event_spec *event, const char *letters)
{
    const struct perf_event_attr *attr = &event->attr;
    AUTO_FREE char *found =
        xasprintf("%s%s%s%s%s", attr->exclude_user ? "u" : "", attr->exclude_kernel ? "k" : "",
                  attr->exclude_hv ? "h" : "", attr->exclude_guest ? "G" : "", attr->exclude_host ? "H" : "");
    assert_string_equal(found, letters);
}

TEST(modifiers_exclude_what_perf_excludes)
{
    static const char *const cases[][2] = {
        {"cycles", "G"},        {"cycles:u", "khG"}, {"cycles:k", "uh"}, {"cycles:h", "uk"},
        {"cycles:p", "G"},      {"cycles:P", ""},    {"cycles:GH", ""},  {"cycles:uG", "khH"},
        {"r1a2:uk", "hG"},      {"cycles:D", ""},    {"cycles//", "G"},  {"cycles/period=5/u", "khG"},
        {"{faults:k}:u", "hG"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        LIST list = {0};
        assert_succeeds(event_list_parse(&list, cases[i][0]));
        assert_excludes(&list.events.items[0], cases[i][1]);
    }
}

TEST(groups_and_terms_keep_their_events_apart)
{
    LIST list = {0};
    assert_succeeds(event_list_parse(&list, "faults/freq=10/k,work{cpu-clock,task-clock/period=100,name=foo/}:Dpp"));
    assert_int_equal(list.events.count, 3);
    const struct event_spec *events = list.events.items;
    assert_string_equal(events[0].name, "faults/freq=10/k");
    assert_true(events[0].has_rate && events[0].attr.freq && events[0].attr.sample_freq == 10);
    assert_string_equal(events[1].group_name, "work");
    assert_int_equal(events[1].group_size, 2);
    assert_true(events[1].attr.pinned && !events[2].attr.pinned);
    assert_string_equal(events[2].name, "foo");
    assert_int_equal(events[2].leader, 1);
    assert_int_equal(events[2].attr.precise_ip, 2);
    assert_true(!events[2].attr.freq && events[2].attr.sample_period == 100);
}

TEST(breakpoints_on_one_address_are_labelled_in_full)
{
    LIST list = {0};
    assert_succeeds(event_list_parse(&list, "mem:0x1000/4:w,mem:0x2000/4:w"));
    assert_succeeds(event_list_parse(&list, "mem:0x1000/8:w:u"));
    assert_string_equal(list.events.items[0].name, "mem:0x1000/4:w");
    assert_string_equal(list.events.items[1].name, "mem:0x2000");
    assert_string_equal(list.events.items[2].name, "mem:0x1000/8:w:u");
    event_list_restrict_to_user(&list, 0);
    assert_string_equal(list.events.items[0].name, "mem:0x1000/4:w:u");
}

TEST(a_mistake_is_named_and_adds_nothing)
{
    static const char *const cases[][2] = {
        {"", "column 1"},
        {"cycles,", "column 8"},
        {"cycles:uu", "column 9"},
        {"cycles:pppp", "column 11"},
        {"cycles:x", "column 8"},
        {"{cycles,cs", "column 11"},
        {"{{cycles}}", "column 2"},
        {"cycles/period=x/", "column 15"},
        {"cycles/period=1", "column 16"},
        {"cs,iTLB-stores", "unknown event 'iTLB-stores'"},
        {"cycles:b", "lacks the modifier b"},
        {"mem:zz", "column 5"},
        {"mem:0x1000:rq", "column 13"},
        {"cs/name='a/", "closing quote"},
        {"cs/call-graph=lisp/", "column 15"},
        {"cs/time=2/", "maximum is 1"},
        {"cs/config=0x1ffffffffffffffff/", "too large"},
        {"cs/period=18446744073709551616/", "too large"},
        {"cycles/umask=1/", "'umask'"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        LIST list = {0};
        assert_fails_with(event_list_parse(&list, cases[i][0]), cases[i][1]);
        assert_int_equal(list.events.count, 0);
    }
}

TEST(a_slip_gets_the_nearest_name)
{
    LIST list = {0};
    CLEANUP(error_freep) struct error *error = event_list_parse(&list, "instrucions:u");
    assert_string_equal(error->hint, "Did you mean 'instructions'?");
}

TEST(falling_back_to_user_space_shows_in_the_name)
{
    LIST list = {0};
    assert_succeeds(event_list_parse(&list, "cycles,cycles:P"));
    event_list_restrict_to_user(&list, 0);
    event_list_restrict_to_user(&list, 1);
    assert_string_equal(list.events.items[0].name, "cycles:u");
    assert_string_equal(list.events.items[1].name, "cycles:Pu");
    assert_excludes(&list.events.items[0], "khG");
}

RUN_TESTS(cmocka_unit_test(names_give_the_type_and_config_of_perf),
          cmocka_unit_test(modifiers_exclude_what_perf_excludes),
          cmocka_unit_test(groups_and_terms_keep_their_events_apart),
          cmocka_unit_test(breakpoints_on_one_address_are_labelled_in_full),
          cmocka_unit_test(a_mistake_is_named_and_adds_nothing), cmocka_unit_test(a_slip_gets_the_nearest_name),
          cmocka_unit_test(falling_back_to_user_space_shows_in_the_name))
