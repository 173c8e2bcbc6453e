"""sear flame, on a program whose profile is known: see programs/flame_shape.c."""

import json
import os
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from browser import Browser
from support import PROGRAMS, build, need

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = b"</script><img onerror=alert(1) src=x>]]>;\xff&"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("flame") / "shape", "-O2", "-g", PROGRAMS / "flame_shape.c")


@pytest.fixture(scope="module")
def recording(sear, program):
    path = program.with_name("shape.data")
    sear("record", "-q", "-e", "cpu-clock", "-F", 2000, "-g", "-o", path, "--", program)
    return path


@pytest.fixture(scope="module")
def browser():
    with Browser() as opened:
        yield opened


@pytest.fixture
def hostile_program(program):
    """`heavy` has a hostile name, and `light` has none."""
    need("objcopy")
    subprocess.run(["objcopy", "--strip-debug", "--redefine-sym", b"heavy=" + HOSTILE, "-N", "light", program, "evil"],
                   check=True)
    return "./evil"


def stacks_of(folded):
    return [(stack, int(weight)) for stack, weight in (line.rsplit(" ", 1) for line in folded.splitlines())]


def share(folded, pattern):
    stacks = stacks_of(folded)
    return 100 * sum(weight for stack, weight in stacks if re.search(pattern, stack)) / sum(w for _, w in stacks)


def frame(name):
    return (f"[...document.querySelectorAll('#frames text')].find(text => text.textContent == {json.dumps(name)})"
            "?.previousElementSibling")


def text_of(browser, selector):
    return browser.evaluate(f"document.querySelector('{selector}').textContent")


def test_folded_stacks_have_the_shape_of_the_program(sear, recording):
    folded = sear("flame", "-i", recording, "--folded")
    assert 65 < share(folded, r"^shape;_start;.*;main;heavy;spin;step\b") < 80
    assert 18 < share(folded, r"^shape;_start;.*;main;light;spin;step\b") < 30


def test_weights_are_the_periods_that_perf_sees(sear, perf, recording):
    periods = perf("script", "-i", recording, "-F", "period").split()
    assert sum(weight for _, weight in stacks_of(sear("flame", "-i", recording, "--folded"))) == sum(map(int, periods))


def test_a_command_leaves_only_folded_stacks_and_its_status(sear, program, scratch, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(scratch))
    done = sear.run("flame", "--folded", "--", program, "one", "two")
    assert done.returncode == 2
    assert "the program's own output" in done.stderr and "own output" not in done.stdout
    assert share(done.stdout, ";main;") > 90
    assert [name for name in os.listdir() if not name.startswith(".")] == []


def test_a_running_process_is_drawn(sear):
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as busy:
        try:
            folded = sear("flame", "--folded", "-p", busy.pid, "--", "sleep", 0.2)
        finally:
            busy.kill()
    assert share(folded, "^sh;") == 100


def test_an_unfinished_stack_has_the_root_truncated(sear, program):
    folded = sear("flame", "--folded", "--call-graph", "dwarf,8", "--", program)
    assert share(folded, r"^shape;\[truncated\];") > 90


def test_events_are_never_summed_and_need_no_call_chains(sear, program):
    sear("record", "-q", "-e", "cpu-clock,page-faults", "-c", 1000000, "-e", "minor-faults/period=1/", "--", program)
    first = sear.run("flame", "--folded")
    assert re.search("showing 'cpu-clock.*minor-faults", first.stderr)
    assert share(first.stdout, "^shape;spin;step$") > 80
    assert share(sear("flame", "--folded", "-e", "minor-faults"), "step") == 0
    assert "cpu-clock" in sear.fails("flame", "-e", "cycles")


def test_a_failure_leaves_the_old_picture(sear, recording):
    Path("flame.svg").write_text("old")
    assert "no-such-program" in sear.fails("flame", "--", "./no-such-program")
    assert "no sample matches" in sear.fails("flame", "-i", recording, "--comms", "other")
    assert "nothing to record" in sear.fails("flame", "-i", recording, "-F", 99)
    assert "would replace" in sear.fails("flame", "-i", recording, "-o", recording)
    assert Path("flame.svg").read_text() == "old"
    assert [name for name in os.listdir() if "flame" in name] == ["flame.svg"]


def test_a_failed_write_is_an_error(sear, recording):
    assert "No space left" in sear.fails("flame", "-i", recording, "-o", "/dev/full")


def test_the_picture_reads_without_its_script(sear, recording):
    sear("flame", "-i", recording, "--title", "a <b> & c")
    picture = ElementTree.parse("flame.svg")
    texts = [text.text for text in picture.iter(SVG + "text")]
    assert {"a <b> & c", "main", "heavy", "light", "step", "inlined"} <= set(texts)
    assert any(re.fullmatch(r"Width is time: 1\d\d\.\d\d ms of cpu-clock\S* in \d+ samples", text) for text in texts)
    rects = {rect[0].text.split()[0]: rect for rect in picture.iter(SVG + "rect") if len(rect)}
    assert 2 < float(rects["heavy"].get("width")) / float(rects["light"].get("width")) < 4
    assert "inlined" in rects["step"].get("class")


def test_hostile_and_missing_names_keep_folded_lines_whole(sear, hostile_program):
    folded = sear("flame", "--folded", "--", hostile_program)
    assert share(folded, re.escape(";main;</script><img onerror=alert(1) src=x>]]>:\ufffd&;spin")) > 60
    assert share(folded, re.escape(";main;[evil];spin")) > 15


def test_a_hostile_name_stays_text(sear, browser, hostile_program):
    sear("flame", "--", hostile_program)
    name = HOSTILE.decode(errors="replace")
    assert name in [text.text for text in ElementTree.parse("flame.svg").iter(SVG + "text")]
    browser.open(Path("flame.svg"))
    browser.hover(frame(name))
    assert text_of(browser, "#tooltip").startswith(name)
    assert browser.evaluate("document.querySelectorAll('img').length") == 0
    assert not browser.problems


def test_hover_zoom_and_search_in_a_browser(sear, browser, recording):
    folded = sear("flame", "-i", recording, "--folded")
    sear("flame", "-i", recording)
    browser.open(Path("flame.svg"))

    browser.hover(frame("light"))
    assert re.match(rf"light\n.* ms, {share(folded, ';light'):.2f}% of all", text_of(browser, "#tooltip"))

    full_width = browser.box(frame("all"))["width"]
    browser.click(frame("light"))
    assert browser.box(frame("light"))["width"] == full_width
    assert browser.evaluate(f"{frame('heavy')} === undefined")
    browser.click("document.getElementById('reset')")
    assert browser.box(frame("light"))["width"] < full_width / 3

    browser.press("/")
    browser.type("^(heavy|step)$")
    assert text_of(browser, "#matched").startswith(f"Matched {share(folded, ';(heavy|step)(;|$)'):.2f}%")
    assert browser.evaluate(f"{frame('heavy')}.classList.contains('match')")
    assert not browser.evaluate(f"{frame('light')}.classList.contains('match')")
    browser.press("Escape")
    assert text_of(browser, "#matched") == ""
    assert not browser.problems


def test_a_narrow_label_keeps_the_function_with_and_without_the_script(sear, browser):
    name = f"std::map<{'long, ' * 60}std::less<int> >::operator[]"
    sear("flame", input=f"a;{name} 90.25\nb;{name} 9.75\n")
    labels = ["std::map<…>::operator[]", "…operator[]"]
    assert [text.text for text in ElementTree.parse("flame.svg").iter(SVG + "text") if "[]" in text.text] == labels
    browser.open(Path("flame.svg"))
    browser.click(frame("a"))
    browser.hover(frame(labels[0]))
    assert text_of(browser, "#tooltip").startswith(name + "\n90.25 samples")
    assert not browser.problems


def test_the_output_never_replaces_a_recording_or_a_program(sear, recording, program):
    for precious, kind in (recording, "recording"), (program, "program"):
        Path("precious").write_bytes(precious.read_bytes())
        assert f"which is a {kind}" in sear.fails("flame", "-o", "precious", input="a 1\n")
        assert Path("precious").read_bytes() == precious.read_bytes()


def test_slips_get_a_hint(sear, recording):
    assert f"-i {recording}" in sear.fails("flame", recording)
    assert "sear flame -o y.svg -- true" in sear.run("flame", "true", "-o", "y.svg").stderr
    assert "goes to" not in sear.run("flame", "--", "true", "-o", "y.svg").stderr


def test_a_command_ends_with_the_figures_of_its_recording(sear, program):
    assert re.search(r"flame.svg: \d+ samples, [\d.]+% of stacks whole, .* named", sear.run("flame", program).stderr)


@pytest.mark.parametrize("option", ["--fold", "--titl=x"])
def test_own_options_are_spelled_in_full(sear, option):
    assert option.split("=")[0] in sear.fails("flame", option, input="a 1\n")
