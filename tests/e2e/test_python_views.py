"""How the Python frames of a recording are shown."""

import ctypes
import ctypes.util
import os
import re
from pathlib import Path

import pytest
from marks import FIXED, MARK_BASE, MarkedRecording, build_program, folded
from terminal import Terminal

EVAL = "_PyEval_EvalFrameDefault"
SOURCE = """\
import heapq

@decorated
def work(items):
    total = len(items)
    return lookup(total)

def recurse(n):
    recurse(n - 1)
    recurse(n - 2)

work([])
"""


@pytest.fixture(scope="module")
def interpreter(tmp_path_factory):
    functions = ["main", "Py_RunMain", "run_mod", EVAL, "_PyFunction_Vectorcall", "PyDict_GetItem", "list_sort"]
    return build_program(tmp_path_factory.mktemp("python") / "python3", functions, ["plumbing", "labour"])


def digest_of(content):
    library = ctypes.util.find_library("xxhash")
    if not library:
        pytest.skip("libxxhash is not installed")
    function = ctypes.CDLL(library).XXH3_64bits
    function.restype = ctypes.c_uint64
    return function(content, ctypes.c_size_t(len(content)))


def record(interpreter, **options):
    """work has 50% to itself, on two lines, and 30% in the interpreter's work; recurse has 20%."""
    Path("app.py").write_text(SOURCE)
    path = str(Path("app.py").resolve())
    recording = MarkedRecording(interpreter, digest=digest_of(SOURCE.encode()), **options)
    start = ["main", "Py_RunMain", "run_mod", "plumbing", EVAL, ("<module>", path, 1, 12)]
    recording.add([*start, ("work", path, 3, 5)], 40)
    recording.add([*start, ("work", path, 3, 6), "_PyFunction_Vectorcall"], 10)
    recording.add([*start, ("work", path, 3, 6), "PyDict_GetItem", "labour"], 30)
    recording.add([*start, "list_sort", "plumbing", "_PyFunction_Vectorcall", EVAL, ("recurse", path, 8, 9),
                   ("recurse", path, 8, 9), ("recurse", path, 8, 10)], 20)
    return recording


@pytest.fixture
def recorded(interpreter):
    record(interpreter).write()


START = "app;main;<module> (app.py:12);"
FOLDED = {START + "work (app.py:5)": 40, START + "work (app.py:6)": 10,
          START + "work (app.py:6);PyDict_GetItem;[python3]": 30,
          START + "list_sort;recurse (app.py:9);recurse (app.py:9);recurse (app.py:10)": 20}


def rows(sear, *flags):
    lines = sear("report", "--stdio", "-g", "none", *flags).splitlines()
    return [re.split(r"\s{2,}", line.strip()) for line in lines if line and not line.startswith("#")]


@pytest.mark.parametrize("order, pipe", [("<", False), (">", False), ("<", True)])
def test_dispatch_is_folded_and_real_work_stays_under_its_line(sear, interpreter, order, pipe):
    record(interpreter, order=order).write(pipe=pipe)
    assert folded(sear) == FOLDED


def test_dispatch_can_be_kept(sear, recorded):
    stack = f"app;main;Py_RunMain;run_mod;[python3];{EVAL};<module> (app.py:12);work (app.py:5)"
    assert folded(sear, "--python-dispatch")[stack] == 40


def test_no_python_gives_the_native_stacks(sear, recorded):
    assert folded(sear, "--no-python")[f"app;main;Py_RunMain;run_mod;[python3];{EVAL}"] == 40
    assert "app.py" not in sear("script", "--no-python")
    assert rows(sear, "--no-python", "--no-children", "-s", "sym")[0] == ["60.00%", f"[.] {EVAL}"]


def test_stack_without_python_frames_keeps_its_dispatch(sear, interpreter):
    record(interpreter).add(["main", "Py_RunMain", EVAL], 7).write()
    assert folded(sear)[f"app;main;Py_RunMain;{EVAL}"] == 7


def test_missing_python_frames_are_marked_unless_python_is_hidden(sear, interpreter):
    MarkedRecording(interpreter).add(["main", EVAL, "[python frames unknown]", "list_sort"], 1).write()
    assert folded(sear) == {"app;main;[python frames unknown];list_sort": 1}
    assert folded(sear, "--no-python") == {f"app;main;{EVAL};list_sort": 1}


@pytest.mark.parametrize("mark, offset, cause", [
    ("[python frames unknown]", 1, "(torn)"), ("[python frames unknown]", 2, "(unfit)"),
    ("[stack unknown]", 0, "no stack was taken")])
def test_stack_with_unknown_frames_is_not_whole(sear, interpreter, monkeypatch, mark, offset, cause):
    recording = MarkedRecording(interpreter)
    monkeypatch.setitem(FIXED, mark, FIXED[mark] + offset)
    for stack in [["main", EVAL, mark, "list_sort"]] + [["main", "list_sort"]] * 3:
        recording.add(stack, 1)
    recording.write()
    assert "75.0% of stacks whole" in sear.run("flame", "--folded").stderr
    assert any("25.0%" in line and cause in line for line in sear("doctor", "-i", "perf.data").splitlines())


def test_dispatch_is_folded_where_all_python_frames_are_missing(sear, interpreter):
    start = ["main", "Py_RunMain", "plumbing", EVAL]
    recording = MarkedRecording(interpreter).add([*start, "[python frames unknown]", "_PyFunction_Vectorcall"], 2)
    recording.add([*start, "labour", "[python frames unknown]"], 1).write()
    assert folded(sear) == {"app;main;[python frames unknown]": 2, "app;main;[python3];[python frames unknown]": 1}
    assert rows(sear, "--no-children", "-s", "sym")[0] == ["100.00%", "[.] [python frames unknown]"]


def test_python_frames_go_on_where_the_native_ones_end(sear, interpreter):
    stack = [("outer", "/a.py", 1, 2), "[truncated]", EVAL, ("inner", "/a.py", 4, 5)]
    MarkedRecording(interpreter).add(stack, 1).write()
    assert folded(sear) == {"app;outer (a.py:2);[truncated];inner (a.py:5)": 1}
    assert " 0.0% of stacks whole" in sear.run("flame", "--folded").stderr


def test_report_row_is_a_function_that_owns_its_evaluation(sear, recorded):
    assert rows(sear, "--no-children", "-s", "dso,sym")[0] == ["50.00%", "app.py", "[.] work (app.py:3)"]
    table = rows(sear, "-s", "sym")
    assert ["80.00%", "50.00%", "[.] work (app.py:3)"] in table
    assert ["20.00%", "20.00%", "[.] recurse (app.py:8)"] in table


def test_report_splits_a_function_by_line(sear, recorded):
    assert rows(sear, "--no-children", "-s", "srcline", "--symbols", "work") == [
        ["40.00%", "app.py:5"], ["10.00%", "app.py:6"]]
    assert rows(sear, "--no-children", "-s", "srcfile")[0] == ["70.00%", "app.py"]


def test_call_graph_has_the_lines(sear, recorded):
    graph = sear("report", "--stdio", "--no-children", "-s", "sym", "-g", "folded,0,caller,period")
    assert "30 main;<module> (app.py:12);work (app.py:6);PyDict_GetItem;" in graph


def test_script_counts_its_depth_after_folding(sear, recorded):
    first = sear("script", "-F", "ip,sym,symoff,dso", "--max-stack", "3").strip().split("\n\n")[0]
    frames = [line.split(None, 1)[1] for line in first.splitlines()]
    path = Path("app.py").resolve()
    assert frames[:2] == [f"work (app.py:5) ({path})", f"<module> (app.py:12) ({path})"]
    assert len(frames) == 3 and frames[2].startswith("main+0x2 ")


@pytest.mark.parametrize("tool", ["perf", "system_perf"])
def test_perf_prints_the_frames_in_place(request, recorded, tool):
    first = request.getfixturevalue(tool)("script", "-F", "ip,sym").strip().split("\n\n")[0]
    names = [line.split(None, 1)[1] for line in first.splitlines()]
    assert names[:3] == ["work (app.py:5)", "<module> (app.py:12)", EVAL]


@pytest.mark.parametrize("flags", [[], ["-b"]])
def test_copy_keeps_the_frames(sear, recorded, flags):
    sear("inject", *flags, "-i", "perf.data", "-o", "copy.data")
    assert folded(sear, "-i", "copy.data") == FOLDED


@pytest.mark.parametrize("command", [["flame", "--folded"], ["script"], None])
def test_python_has_its_colour_also_from_text(sear, recorded, command):
    if command:
        Path("stacks.txt").write_text(sear(*command))
    picture = sear("flame", "-i", "stacks.txt" if command else "perf.data", "-o", "-")
    assert re.search(r'<rect class="Python [^>]*><title>work \(app.py:5\)', picture)


@pytest.mark.parametrize("tail", [b"", b"python\0f\0", b"python\0f\0/a.py\0001\0-2\0000x0\0", b"ruby\0"])
def test_mark_with_a_tail_that_is_not_understood_keeps_its_name(sear, interpreter, tail):
    recording = MarkedRecording(interpreter)
    recording.lines[("f",)] = MARK_BASE + 2**32
    recording.name_mark(MARK_BASE + 2**32, "f (a.py:2)", tail)
    recording.add(["main", ("f",)], 1).write()
    assert folded(sear) == {"app;main;f (a.py:2)": 1}


def listing(output):
    found = re.findall(r"^ *([\d.]*) *([\d.]*) : +(\d+)  (.*)$", output, re.MULTILINE)
    return {int(number): (own, total, code) for own, total, number, code in found}


@pytest.mark.parametrize("form", ["--stdio", "--stdio2"])
def test_annotate_shows_the_cost_of_each_line(sear, recorded, form):
    assert listing(sear("annotate", form, "work")) == {
        3: ("", "", "@decorated"), 4: ("", "", "def work(items):"),
        5: ("50.00", "50.00", "    total = len(items)"), 6: ("12.50", "50.00", "    return lookup(total)")}


def test_annotate_counts_a_recursive_line_once(sear, recorded):
    lines = listing(sear("annotate", "--stdio", "recurse"))
    assert [lines[9][:2], lines[10][:2]] == [("0.00", "100.00"), ("100.00", "100.00")]


def test_annotate_finds_a_function_that_only_calls(sear, recorded):
    assert listing(sear("annotate", "--stdio", "<module>"))[12] == ("0.00", "100.00", "work([])")


def grow_huge(path):
    with open(path, "wb") as file:
        file.truncate(1 << 34)


@pytest.mark.parametrize("replace, message", [
    (lambda path: None, "No such file"), (os.mkfifo, "not a regular file"), (grow_huge, "cannot read the source"),
    (lambda path: Path(path).write_text("\n" + SOURCE), "has changed since the recording")])
def test_annotate_gives_only_line_numbers_without_the_recorded_source(sear, recorded, replace, message):
    os.remove("app.py")
    replace("app.py")
    done = sear.run("annotate", "--stdio", "work")
    assert done.returncode == 0 and message in done.stderr
    assert listing(done.stdout) == {5: ("50.00", "50.00", "(no source)"), 6: ("12.50", "50.00", "(no source)")}


def test_annotate_finds_a_source_that_has_moved(sear, recorded):
    os.renames("app.py", "moved/app.py")
    assert "len(items)" in sear("annotate", "--stdio", "--prefix", "moved", "--prefix-strip", "99", "work")


def test_terminal_annotates_and_draws_python(sear, recorded):
    with Terminal(sear.path, "report", "--no-children", width=120) as screen:
        screen.wait_selected("work (app.py:3)")
        screen.press("a")
        screen.wait_for("return lookup(total)")
        assert re.search(r"Self +Total", screen.text())
        assert re.search(r"12\.50\W+50\.00\W+6 +return lookup", screen.text())
        screen.press("q")
        screen.wait_for("Symbol")
        screen.press("f")
        screen.wait_for("Python work (app.py:")
        assert "work (app.py:5)" in screen.text() and "work (app.py:6)" in screen.text()
