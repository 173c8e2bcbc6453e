#include "unit.h"

#include <stdio.h>

#include "view/flame/folded.h"
#include "view/flame/plain_name.h"
#include "view/flame/prune.h"
#include "view/flame/short_name.h"
#include "view/flame/svg.h"
#include "view/flame/xml.h"

/* Each letter of the path is a frame. */
static uint32_t add_stack(struct flame_tree *tree, const char *path, uint64_t weight)
{
    uint32_t node = FLAME_ROOT;
    for (; *path; path++)
        node = flame_tree_child(tree, node, flame_tree_name(tree, path, 1), FLAME_NATIVE);
    flame_tree_add(tree, node, weight);
    return node;
}

static void assert_folds_to(struct flame_tree *tree, const char *expected)
{
    CLEANUP(output_free) struct output out = {0};
    flame_tree_finish(tree);
    flame_write_folded(tree, NULL, &out);
    assert_string_equal(output_string(&out), expected);
}

TEST(equal_stacks_merge_and_come_out_in_order)
{
    CLEANUP(flame_tree_freep) struct flame_tree *tree = flame_tree_new();
    add_stack(tree, "mz", 1);
    add_stack(tree, "mab", 2);
    add_stack(tree, "c", 4);
    add_stack(tree, "mab", 8);
    add_stack(tree, "m", 16);
    assert_folds_to(tree, "c 4\nm 16\nm;a;b 10\nm;z 1\n");
    assert_int_equal(tree->nodes.items[FLAME_ROOT].total, 31);
}

TEST(a_name_cannot_break_a_folded_line)
{
    static const char name[] = "a;b\nc\0d\r";
    CLEANUP(flame_tree_freep) struct flame_tree *tree = flame_tree_new();
    uint32_t number = flame_tree_name(tree, name, sizeof name - 1);
    flame_tree_add(tree, flame_tree_child(tree, FLAME_ROOT, number, FLAME_NATIVE), 7);
    assert_folds_to(tree, "a:b?c?d? 7\n");
}

TEST(sums_do_not_wrap_around)
{
    CLEANUP(flame_tree_freep) struct flame_tree *tree = flame_tree_new();
    add_stack(tree, "a", UINT64_MAX);
    add_stack(tree, "a", 2);
    assert_folds_to(tree, "a 18446744073709551615\n");
}

TEST(pruning_keeps_the_heaviest_frames)
{
    CLEANUP(flame_tree_freep) struct flame_tree *tree = flame_tree_new();
    uint32_t light = add_stack(tree, "a", 1), heavy = add_stack(tree, "bc", 9), middle = add_stack(tree, "d", 5);
    flame_tree_finish(tree);
    AUTO_FREE bool *is_kept = flame_prune(tree, (struct flame_budget){.bytes = 3500, .bytes_per_node = 1000});
    assert_true(is_kept[FLAME_ROOT] && is_kept[heavy] && is_kept[middle]);
    assert_false(is_kept[light]);
}

TEST(a_hundred_thousand_stacks_make_a_small_picture)
{
    CLEANUP(flame_tree_freep) struct flame_tree *tree = flame_tree_new();
    for (uint32_t stack = 0; stack < 100000; stack++) {
        uint32_t node = FLAME_ROOT;
        for (uint32_t depth = 0; depth < 20; depth++) {
            char name[64];
            int size = snprintf(name, sizeof name, "space::function_%u", depth < 17 ? stack >> depth & 1 : stack);
            node = flame_tree_child(tree, node, flame_tree_name(tree, name, (size_t)size), FLAME_NATIVE);
        }
        flame_tree_add(tree, node, 1 + stack % 7);
    }
    flame_tree_finish(tree);
    CLEANUP(output_free) struct output out = {0};
    flame_write_svg(tree, NULL, "large", &out);
    assert_in_range(out.size, 100000, 2500000);
}

static void assert_escapes_to(const char *text, size_t limit, const char *expected)
{
    CLEANUP(output_free) struct output out = {0};
    xml_write_text(&out, text, strlen(text), limit);
    assert_string_equal(output_string(&out), expected);
}

TEST(any_bytes_become_xml_text)
{
    assert_escapes_to("<a b=\"&\">]]>", SIZE_MAX, "&lt;a b=&quot;&amp;&quot;&gt;]]&gt;");
    assert_escapes_to("\u00e9\u4e16\U0001f525", SIZE_MAX, "\u00e9\u4e16\U0001f525");
    assert_escapes_to("\x01\n\xff", SIZE_MAX, "\ufffd\ufffd\ufffd");
    assert_escapes_to("\xc0\xbc", SIZE_MAX, "\ufffd\ufffd");           /* an overlong '<' */
    assert_escapes_to("\xed\xa0\x80", SIZE_MAX, "\ufffd\ufffd\ufffd"); /* a surrogate */
    assert_escapes_to("\xef\xbf\xbf", SIZE_MAX, "\ufffd\ufffd\ufffd"); /* U+FFFF */
    assert_escapes_to("\xe4\xb8", SIZE_MAX, "\ufffd\ufffd");           /* cut short */
}

TEST(long_text_is_cut_between_characters)
{
    assert_escapes_to("\u4e16<\u4e16\u4e16", 3, "\u4e16&lt;\u2026");
    assert_escapes_to("abc", 3, "abc");
}

TEST(plain_names_lose_only_what_surrounds_the_name)
{
    static const char *const cases[][2] = {
        {"maths::fib(int)", "maths::fib"},
        {"f(void (*)(int)) [clone .isra.0] [clone .cold]", "f"},
        {"std::pair<int, int> const* ns::get<unsigned long>(int) const &", "ns::get<unsigned long>"},
        {"main::{lambda(int)#1}::operator()(int) const", "main::{lambda(int)#1}::operator()"},
        {"auto A::f() const::{lambda(auto:1)#1}::operator()<int>(int)",
         "A::f() const::{lambda(auto:1)#1}::operator()<int>"},
        {"void (anonymous namespace)::f<int>()", "(anonymous namespace)::f<int>"},
        {"bool std::operator< <char>(char)", "std::operator< <char>"},
        {"operator new(unsigned long)@plt", "operator new@plt"},
        {"__libc_start_main@@GLIBC_2.34", "__libc_start_main"},
        {"operator()"},
        {"main.(*Store).Save"},
        {"<T as core::ops::Fn<(u8, u8)>>::call"},
        {"burn (prog.py:3)"},
        {"unbalanced)"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(output_free) struct output out = {0};
        plain_name_write(&out, cases[i][0], false);
        assert_string_equal(output_string(&out), cases[i][cases[i][1] != NULL]);
    }
}

TEST(a_narrow_label_gives_up_arguments_and_then_namespaces)
{
    static const struct {
        const char *name;
        size_t room;
        const char *expected;
    } cases[] = {
        {"std::map<int, std::less<int> >::at", 34, "std::map<int, std::less<int> >::at"},
        {"std::map<int, std::less<int> >::at", 33, "std::map<\u2026>::at"},
        {"std::map<int, std::less<int> >::at", 14, "\u2026map<\u2026>::at"},
        {"std::map<int, std::less<int> >::at", 3, "\u2026at"},
        {"stream<char, traits>::operator<<", 21, "stream<\u2026>::operator<<"},
        {"unbalanced<name", 5, "unbalanced<name"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(output_free) struct output out = {0};
        short_name_write(&out, cases[i].name, cases[i].room);
        assert_string_equal(output_string(&out), cases[i].expected);
    }
}

RUN_TESTS(cmocka_unit_test(a_narrow_label_gives_up_arguments_and_then_namespaces),
          cmocka_unit_test(plain_names_lose_only_what_surrounds_the_name),
          cmocka_unit_test(equal_stacks_merge_and_come_out_in_order),
          cmocka_unit_test(a_name_cannot_break_a_folded_line), cmocka_unit_test(sums_do_not_wrap_around),
          cmocka_unit_test(pruning_keeps_the_heaviest_frames),
          cmocka_unit_test(a_hundred_thousand_stacks_make_a_small_picture), cmocka_unit_test(any_bytes_become_xml_text),
          cmocka_unit_test(long_text_is_cut_between_characters))
