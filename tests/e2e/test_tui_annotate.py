"""The annotation screen, on a recording whose samples are placed by hand."""

import platform
import re
import subprocess
from pathlib import Path

import pytest

from perfdata import Recording
from support import PROGRAMS, build, need
from terminal import Terminal, styled_runs

BASE = 0x400000
# What the instruction holds, its samples, and the period of each. churn has 20 samples and a period of 1,000.
SAMPLES = [("0x12345", 6, 100), ("0x4242", 10, 30), ("jne", 4, 25), ("0x5eed", 5, 50)]


def record(*flags):
    if platform.machine() != "x86_64":
        pytest.skip("the test names x86-64 instructions")
    need("objdump")
    program = build("loop", "-O0", "-no-pie", *flags, PROGRAMS / "short_loop.c")
    listing = subprocess.check_output(["objdump", "-d", program], text=True).split("<scramble>:")[1].splitlines()
    recording = Recording()
    event = recording.event("cycles")
    recording.comm(7, "loop")
    recording.mmap(7, BASE, 0x10000, str(program), kind="mmap")
    for text, count, period in SAMPLES:
        address = next(int(line.split(":")[0], 16) for line in listing if text in line)
        for _ in range(count):
            recording.sample(event, pid=7, ip=address, time=1000, period=period)
    recording.write("perf.data")


@pytest.fixture
def churn(sear):
    record("-g")
    with Terminal(sear.path, "annotate", "--tui", "churn", height=40) as screen:
        screen.wait_selected("0x12345")
        yield screen


def line_with(screen, text):
    return next(line for line in screen.lines() if text in line)


def select(screen, text):
    screen.type(f"/{text}\n")
    screen.wait_selected(text)


def test_hot_lines_have_their_share_and_a_colour(churn):
    assert "60.00*" in churn.selected()
    assert "30.00*" in line_with(churn, "$0x4242")
    assert "20 samples of cycles" in churn.text()
    assert any("30.00" in text and style.get("fore") == 1 for row in styled_runs(churn.styled()) for text, style in row)


def test_tab_goes_round_the_hot_lines_and_h_returns_to_the_hottest(churn):
    for key, wanted in [("Tab", "30.00"), ("Tab", "10.00"), ("Tab", "60.00"), ("BTab", "10.00"), ("H", "60.00")]:
        churn.press(key)
        churn.wait_selected(wanted)


def test_units_and_percent_types_switch(churn):
    for key, wanted in [("t", " 600*"), ("t", " 6*"), ("t", "60.00"), ("p", "48.00"), ("b", "24.00"), ("p", "30.00")]:
        churn.press(key)
        churn.wait_selected(wanted)


def test_a_jump_has_an_arrow_and_is_followed_and_left(churn):
    select(churn, "jne")
    assert "└─↑ jne" in churn.selected()
    target = churn.selected().split()[-1]
    assert f" {target}:┌→" in churn.text()
    churn.press("Enter")
    churn.wait_selected(f" {target}:")
    churn.press("Left")
    churn.wait_selected("jne")
    churn.press("j")
    churn.wait_gone("┌")


def test_a_call_is_followed_and_left(churn):
    select(churn, "call")
    churn.press("Enter")
    churn.wait_selected("0x5eed")
    assert churn.lines()[0].startswith("scramble") and "100.00" in churn.selected()
    churn.press("Left")
    churn.wait_selected("call")
    churn.press("Left")
    assert churn.wait_exit() == 0


def test_search_goes_both_ways_and_says_when_nothing_matches(churn):
    select(churn, "4242")
    assert "sum += 0x4242;" in churn.selected()
    churn.press("n")
    churn.wait_selected("$0x4242")
    churn.press("N")
    churn.wait_selected("sum +=")
    churn.type("/absent\n")
    churn.wait_for("No line matches")


def test_source_goes_off_and_on_and_the_selection_stays(churn):
    churn.press("s")
    churn.wait_gone("sum *= ")
    assert "60.00" in churn.selected()
    churn.press("s", "k")
    number = (PROGRAMS / "short_loop.c").read_text().splitlines().index("        sum *= 0x12345;") + 1
    churn.wait_for(re.compile(rf" {number} +sum \*= "))
    churn.press("l")
    churn.wait_selected(f"// short_loop.c:{number}")


def test_offsets_and_addresses_can_be_shown(churn):
    assert not re.search(r" 0: +push", churn.text())
    churn.press("O", "O")
    churn.wait_for(re.compile(r" 0: +push"))
    start = re.search(r"0*(\w+) t churn", subprocess.check_output(["nm", "loop"], text=True))[1]
    churn.press("f")
    churn.wait_for(re.compile(rf"{start}: +push"))


def test_help_opens_and_a_resize_keeps_the_selection(churn):
    churn.press("h")
    churn.wait_for("Go to the hottest instruction")
    churn.press("q")
    churn.resize(3, 2)
    churn.press("Tab")
    churn.resize(50, 10)
    churn.wait_until(lambda text: "? help" in text.splitlines()[-1] and "30.00" in churn.selected())


def test_without_a_symbol_the_hot_functions_are_offered(sear):
    record("-g")
    with Terminal(sear.path, "annotate", "--tui") as screen:
        screen.wait_for(re.compile(r"80.00%\* +loop +churn\n +20.00%\* +loop +scramble"))
        screen.press("Down", "Enter")
        screen.wait_selected("0x5eed")
        screen.press("q")
        screen.wait_selected("scramble")
        screen.press("q")
        assert screen.wait_exit() == 0


def test_heat_and_arrows_need_neither_colour_nor_unicode(sear):
    record("-g")
    with Terminal(sear.path, "annotate", "--tui", "churn", env={"LC_ALL": "C", "NO_COLOR": "1"}) as screen:
        screen.wait_selected("60.00*")
        select(screen, "jne")
        assert "`-^ jne" in screen.selected() and ",>" in screen.text() and screen.text().isascii()
        assert not any("fore" in style for row in styled_runs(screen.styled()) for _, style in row)


def test_a_program_without_debug_information_gets_a_note(sear):
    record()
    with Terminal(sear.path, "annotate", "--tui", "churn") as screen:
        screen.wait_selected("60.00")
        assert "-g" in "".join(screen.lines()[-4:])


def test_the_report_annotates_its_selection(sear):
    record("-g")
    with Terminal(sear.path, "report") as screen:
        screen.wait_selected("churn")
        screen.press("a")
        screen.wait_selected("60.00")
        screen.press("p")
        screen.wait_selected("48.00")
        screen.press("q")
        screen.wait_selected("churn")


def test_the_flame_graph_annotates_its_selection(sear):
    record("-g")
    with Terminal(sear.path, "report") as screen:
        screen.wait_selected("churn")
        screen.press("f")
        screen.wait_for("no call chains")
        screen.press("Right", "a")
        screen.wait_selected("0x5eed")
        screen.press("q")
        screen.wait_for("20.00% (self 20.00%) scramble")


def test_a_missing_objdump_is_a_message_and_the_report_goes_on(sear):
    record("-g")
    with Terminal(sear.path, "report", "--objdump", Path("absent-objdump").resolve()) as screen:
        screen.wait_selected("churn")
        screen.press("a")
        screen.wait_until(lambda text: "absent-objdump" in re.sub(r"[\s│]", "", text))
        screen.press("Enter", "Down")
        screen.wait_selected("scramble")


def test_a_long_note_is_wrapped_between_words(sear):
    record("-g")
    with Terminal(sear.path, "annotate", "churn", "--prefix", "/nowhere", "--prefix-strip", "99", width=50) as screen:
        words = screen.wait_for("cannot read the source").split()
        assert "No such file or directory; if it has moved, use --prefix and --prefix-strip" in " ".join(words)
