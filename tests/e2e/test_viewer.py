"""The graphical viewer, used in Chromium as a person would. Its numbers are those of `report --stdio`."""

import os
import re
import sys
from pathlib import Path

import perfdata
import pytest
from browser import Browser
from support import build, need

HOSTILE = "</script><img onerror=alert(1) src=x>"
NAMES = ["main", "parse", "walk", "emit", HOSTILE]
BASE, SECOND = 0x10000000, 10**9
# Thread, the second in which it runs, stack from the root, and period. Each is sampled 20 times.
WORK = [(0, 1, "main parse", 100), (0, 1, "main walk walk walk emit", 250), (0, 2, "main walk parse", 150),
        (1, 2, "main emit", 400), (1, 2, "main", 30), (1, 2, f"main|{HOSTILE}", 70)]
KEY_CODES = {"Enter": 13, "Escape": 27}


class Page(Browser):
    def show(self, path, fragment=""):
        self.loaded = False
        self.call("Page.navigate", url=Path(path).resolve().as_uri() + fragment)
        while not self.loaded:
            self.receive()
        self.settle()

    def settle(self, promise="opened"):
        answer = self.call("Runtime.evaluate", expression=f"{promise}.then(() => 0)", awaitPromise=True)
        assert "exceptionDetails" not in answer, answer

    def back(self):
        self.settle("new Promise(done => { addEventListener('popstate', done, {once: true}); history.back(); })")

    def keys(self, *keys):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def text(self, name):
        return self.evaluate(f"byId('{name}').innerText")

    def rows(self, name):
        return self.evaluate(f"[...byId('{name}').querySelectorAll('.row')].map("
                             "row => [...row.children].map(cell => cell.textContent.replace(/^[▸▾]/, '')))")

    def choose(self, name, text):
        self.click(f"[...byId('{name}').querySelectorAll('button, .row > *')]"
                   f".find(element => element.textContent.includes({text!r}))")

    def point(self, kind, name, share, y):
        box = self.box(f"byId('{name}')")
        self.call("Input.dispatchMouseEvent", type=kind, x=box["x"] + share * box["width"], y=box["y"] + y,
                  button="none" if kind == "mouseMoved" else "left", clickCount=1)

    def at_frame(self, share, depth, *kinds):
        for kind in kinds:
            self.point(kind, "frames", share, (depth + 0.5) * self.evaluate("FRAME_HEIGHT"))

    def functions(self):
        """Total and Self of each. Like every flame graph, and unlike a report, the page marks stacks with no start."""
        self.click("byId('tab-functions')")
        return {name: (total, own) for own, total, _, name, _ in self.rows("table") if name != "[truncated]"}


@pytest.fixture(scope="module")
def browser():
    with Page() as page:
        page.call("Emulation.setDeviceMetricsOverride", width=1280, height=900, deviceScaleFactor=1, mobile=False)
        yield page


@pytest.fixture
def page(browser):
    yield browser
    problems, browser.problems = browser.problems, []
    assert not problems


@pytest.fixture
def recorded(sear):
    """perf.data and page.html, of a process whose functions a perf map names."""
    pid = os.getpid()
    recording = perfdata.Recording()
    cycles, faults = (recording.event(name, "identifier ip tid time period callchain") for name in ("cycles", "faults"))
    recording.comm(pid, "boss")
    recording.comm(pid, "helper", tid=pid + 1)
    recording.mmap(pid, BASE, 0x1000, "//anon")
    for step in range(20):
        for event, (thread, second, stack, period) in [*((cycles, work) for work in WORK), (faults, WORK[0])]:
            chain = [BASE + 16 * NAMES.index(name) + 4 for name in reversed(stack.split("|" if "|" in stack else " "))]
            recording.sample(event, ip=chain[0], pid=pid, tid=pid + thread, time=second * SECOND + step * SECOND // 25,
                             period=period, callchain=[perfdata.CONTEXT_USER, *chain])
    recording.write()
    names = Path(f"/tmp/perf-{pid}.map")
    names.write_text("".join(f"{BASE + 16 * i:x} 10 {name}\n" for i, name in enumerate(NAMES)))
    sear("flame", "-i", "perf.data", "-o", "page.html", "--title", HOSTILE)
    yield pid
    names.unlink()


def reported(sear, *options):
    """Children and Self of each function, for the first event."""
    text = sear("report", "--stdio", "-g", "none", "-s", "sym", *options).split("# Samples")[1]
    return {name: (total, own) for total, own, name in re.findall(r"^ +(\S+%) +(\S+%) +\[.\] (.*?) *$", text, re.M)}


def test_function_table_equals_report_and_counts_recursion_once(sear, page, recorded):
    page.show("page.html")
    assert page.functions() == reported(sear)
    assert page.functions()["walk"] == ("40.00%", "0.00%")
    assert re.fullmatch(r"140 samples, .* of frames named, none lost", page.text("quality"))


def test_table_sorts_and_leads_to_callers_and_callees(page, recorded):
    page.show("page.html", "#view=functions")
    assert page.rows("table")[0][3] == "emit"
    page.choose("table", "Function")
    assert list(page.functions()) == sorted(NAMES)
    page.choose("table", "Function")
    assert list(page.functions()) == sorted(NAMES, reverse=True)
    page.choose("table", "emit")
    assert page.rows("callers") == [["40.00%", "main"], ["25.00%", "walk"]]
    page.choose("callers", "walk")
    assert sorted(page.rows("callees")) == [["15.00%", "parse"], ["25.00%", "emit"], ["25.00%", "walk"]]


def test_hierarchy_folds_and_equals_report(sear, page, recorded):
    text = sear("report", "--stdio", "--hierarchy", "-g", "none").split("# Samples")[1]
    levels = re.findall(r"^ +(\S+%) +(?:\[\.\] )?(.*?) *$", text, re.M)
    page.show("page.html")
    page.keys("2")
    assert len(page.rows("levels")) == 2
    page.keys("Enter")
    assert len(page.rows("levels")) == 3
    page.keys("E")
    assert sorted((share, name) for share, _, name in page.rows("levels")) == sorted(levels)
    page.keys("C")
    assert len(page.rows("levels")) == 2


def test_zoom_is_kept_in_the_address_and_back_undoes_it(page, recorded):
    page.show("page.html")
    page.at_frame(0.3, 4, "mouseMoved")
    assert re.match(r"walk\s+40.00% of all", page.text("tooltip"))
    page.at_frame(0.3, 4, "mousePressed", "mouseReleased")
    assert page.text("crumbs").split() == ["all", "boss", "[truncated]", "main", "walk"]
    fragment = page.evaluate("location.hash")
    page.back()
    assert page.text("crumbs") == "all"
    Path("copy.html").write_bytes(Path("page.html").read_bytes())
    page.show("copy.html", fragment)
    assert page.text("status").startswith("walk: 40.00% of all")


def test_keyboard_walks_inverts_searches_and_asks_for_help(page, recorded):
    page.show("page.html")
    page.keys("i", "ArrowDown")
    assert page.text("status").startswith("emit: 65.00%")
    page.keys("Enter", "ArrowDown", "ArrowRight")
    assert page.text("status").startswith("walk: 25.00%")
    page.keys("/")
    page.type("^(walk|parse")
    assert page.text("matched") == "Not a regular expression"
    page.type(")$")
    assert page.text("matched") == "50.00% matched"
    page.keys("Enter", "3")
    assert {row[3] for row in page.rows("table")} == {"walk", "parse"}
    page.keys("d", "?")
    assert page.evaluate("byId('help').open && document.documentElement.classList.contains('dark')")


def test_dragged_range_and_chosen_thread_filter_as_report_does(sear, page, recorded):
    page.show("page.html")
    for kind, share in ("mousePressed", 0.5), ("mouseMoved", 0.7), ("mouseReleased", 0.999):
        page.point(kind, "strip", share, 20)
    option = page.evaluate("byId('chips').firstChild.title").split()
    assert page.functions() == reported(sear, *option)
    assert page.functions()["parse"] == ("23.08%", "23.08%")
    page.choose("threads", "helper")
    assert page.functions()["emit"] == ("80.00%", "80.00%")
    page.keys("Escape")
    assert page.functions() == reported(sear)


def test_event_is_chosen_on_the_page_or_by_option(sear, page, recorded):
    sear("flame", "-i", "perf.data", "-e", "faults", "-o", "faults.html")
    page.show("faults.html")
    assert page.functions() == {"main": ("100.00%", "0.00%"), "parse": ("100.00%", "100.00%")}
    page.evaluate("byId('event').value = 'cycles'; byId('event').dispatchEvent(new Event('change'))")
    assert page.functions() == reported(sear)


def test_hostile_names_stay_text_and_the_policy_stops_the_rest(sear, page, recorded):
    page.show("page.html")
    assert page.text("title") == HOSTILE and HOSTILE in page.functions()
    page.choose("table", "onerror")
    assert page.text("chosen") == HOSTILE
    assert page.evaluate("[document.images.length, document.scripts.length]") == [0, 2]
    assert page.evaluate("try { document.body.innerHTML = '<p>' } catch { 1 }")
    assert "default-src 'none'" in Path("page.html").read_text()
    sear("flame", "-i", "perf.data", "-o", "flame.svg", "--title", HOSTILE)
    page.open(Path("flame.svg"))
    assert page.evaluate("document.querySelectorAll('img').length") == 0
    assert page.evaluate("document.getElementById('title').textContent") == HOSTILE


def test_page_does_not_depend_on_the_number_of_threads(sear, recorded):
    for count in "1", "5":
        sear("flame", "-i", "perf.data", "-o", f"{count}.html", env={**os.environ, "SEAR_THREADS": count})
    assert Path("1.html").read_bytes() == Path("5.html").read_bytes()


def test_text_feeds_graph_and_table_and_the_other_views_say_why_not(sear, page):
    sear("flame", "-i", "-", "-o", "text.html", input="a;b 1\na;c 30.5\na 0.5\n")
    page.show("text.html", "#view=functions")
    # 3.125 is a tie, which printf rounds to the even digit.
    assert page.rows("table") == [["95.31%", "95.31%", "c"], ["3.12%", "3.12%", "b"], ["1.56%", "100.00%", "a"]]
    assert "stacks alone" in page.text("timeline")
    for key in "2", "4":
        page.keys(key)
        assert "stacks alone" in page.text("absent")


def test_search_looks_at_template_arguments_only_when_asked(sear, page):
    sear("flame", "-i", "-", "-o", "text.html", input="malloc 1\nvector<allocator>::at 3\n")
    page.show("text.html", "#search=alloc")
    assert page.text("matched") == "25.00% matched"
    page.keys("/")
    page.type("<alloc")
    assert page.text("matched") == "75.00% matched"


def test_too_many_frames_are_folded_with_a_note_and_self_stays_exact(sear, page):
    rare = "".join(f"main;{i:x}{'_' * 2000};leaf 1\n" for i in range(15000))
    sear("flame", "-i", "-", "-o", "big.html", input=rare + "main;hot 5000\n")
    page.show("big.html", "#view=functions")
    assert "[rare calls]" in page.text("notes")
    assert page.rows("table")[:2] == [["75.00%", "75.00%", "leaf"], ["25.00%", "25.00%", "hot"]]


def test_report_prints_the_path_without_a_display_and_honours_filters(sear, page, recorded):
    environment = {"HOME": os.getcwd(), "TMPDIR": os.getcwd(), "BROWSER": "/bin/mkdir never"}
    page.show(sear("report", "--gtk", "--comms", "helper", env=environment).strip())
    assert page.functions() == reported(sear, "--comms", "helper", "--percentage", "relative")
    assert "filtered" in page.text("notes") and not Path("never").exists()


def test_report_opens_the_browser_without_a_shell(sear, recorded):
    Path("a;b $c").mkdir()
    environment = {"HOME": os.getcwd(), "TMPDIR": f"{os.getcwd()}/a;b $c", "DISPLAY": ":none",
                   "BROWSER": "./absent:/bin/cp %s $seen"}
    assert Path(sear("report", "--web", env=environment).strip()).read_bytes() == Path("$seen").read_bytes()


def test_options_that_a_page_cannot_honour_are_refused_by_name(sear, recorded):
    for option in "--sort=cpu", "--stdio", "--max-stack=2", "--asm-raw":
        assert option.split("=")[0] in sear.fails("report", "--gtk", option)


def test_comparison_colours_frames_by_their_change_and_gives_both_weights(sear, page):
    Path("old").write_text("a;b 1000\na;c 3000\na;d 3000\na;aa 1000\n")
    Path("new").write_text("a;b 1500\na;c 3000\na;d 3000\n")
    sear("flame", "--diff", "old", "-i", "new", "-o", "diff.html")
    page.show("diff.html")
    assert page.text("notes") == "Not seen now: 12.50% of before, 12.50% in aa"
    page.at_frame(0.1, 2, "mouseMoved")
    assert "before 12.50% (1,000) · costs 50% more" in page.text("tooltip")
    colour = ("'#' + [...byId('frames').getContext('2d').getImageData(byId('frames').width * {}, 2.5 * FRAME_HEIGHT, "
              "1, 1).data.slice(0, 3)].map(part => part.toString(16)).join('') === colorOf('{}')")
    assert page.evaluate(colour.format(0.1, "more")) and page.evaluate(colour.format(0.5, "same"))
    assert "costs more" in page.text("legend")
    page.keys("i")
    assert "costs more" not in page.text("legend")


def test_sum_of_inputs_is_not_named_after_one_and_warns_once(sear, recorded):
    message = sear.run("flame", "-i", "perf.data", "-i", "./perf.data", "-o", "sum.svg").stderr
    assert "<title>perf.data and 1 more<" in Path("sum.svg").read_text()
    assert message.count("faults") == 1


def test_source_and_assembly_equal_annotate_and_inlines_equal_report(sear, page):
    need("objdump")
    Path("spin.c").write_text("static inline __attribute__((always_inline)) void step(volatile long *n) { *n += 1; }\n"
                              "int main(void) { for (volatile long n = 0; n < 100000000;) step(&n); }\n")
    sear("record", "-g", "-e", "cpu-clock:u", "--", build("spin", "-O1", "-g", "spin.c"))
    sear("flame", "-i", "perf.data", "-o", "page.html")
    page.show("page.html")
    shown, wanted = page.functions(), reported(sear, "--inline")
    assert shown["main"] == wanted["main"] and shown["step (inlined)"][0] == wanted["step (inlined)"][0]
    page.click("byId('tab-source')")
    shares = re.findall(r"^ +(\d+\.\d\d) +: +[0-9a-f]+:", sear("annotate", "--stdio", "-s", "main"), re.M)
    assert [row[0] for row in page.rows("listing") if row[0]] == [f"{share}%" for share in shares if float(share)]
    page.keys("a")
    assert [row[1] for row in page.rows("listing")] == ["", "1", "2"]
    assert "*n += 1" in page.rows("listing")[1][2]


def test_python_source_and_waiting_are_shown_for_a_command(sear, page):
    Path("app.py").write_text("import time\ndef work():\n    for n in range(3000000): pass\n    time.sleep(0.1)\n"
                              "work()\n")
    sear("flame", "--off-cpu", "-o", "page.html", "--", sys.executable, "app.py")
    page.show("page.html", "#view=source&search=^work")
    assert {"Python", "blocked"} <= set(page.text("legend").split())
    assert page.evaluate("byId('event').value") == "wall-clock time"
    assert {row[1] for row in page.rows("listing") if row[0]} >= {"3", "4"}
