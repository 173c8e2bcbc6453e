"""sear config and the configuration files, against perf."""

import os
import re
import sys
from pathlib import Path

import pytest

PLAIN = "# mine\n[report]\n\tchildren = false\n\n[call-graph]\n\torder = callee\n"
PLAIN_LIST = "report.children=false\ncall-graph.order=callee\n"
RECORD = ["record", "-e", "page-faults:u", "-c", "1"]
WORKLOAD = ["--", sys.executable, "-S", "-c", "pass"]

USER_FILE = Path(".perfconfig")


@pytest.fixture(autouse=True)
def without_system_file(monkeypatch):
    monkeypatch.setenv("PERF_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("PERF_CONFIG_NOGLOBAL", raising=False)


@pytest.fixture
def may_record():
    if os.geteuid() != 0 and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("this user may not profile")


@pytest.mark.parametrize("text", [
    PLAIN,
    PLAIN.replace("\n", "\r\n"),
    "\ufeff" + PLAIN,
    PLAIN.rstrip(),
    "[Report]\nChildren=False ; why\n# not = this\n",
    '[a]\nb = "x # y"  z   w \\\n q\\t\\"\\\\\nc =\nd = "  "\n',
    "[a]\nx=1\n[b]\ny=2\n[a]\nz=3\nx=4\n",
    '[a "Sub X"]\nv=1\n[a.B]\nw_x-y=2\n[x] y=1\n',
    "[a]\nb = /données/数据\n",
    "",
])
def test_listing_is_perfs(sear, perf, text):
    USER_FILE.write_bytes(text.encode())
    done = sear.run("config", "-l")
    assert (done.stdout, done.stderr) == (perf("config", "-l"), "")


@pytest.mark.parametrize("data", [
    PLAIN.replace("\n", "\r").encode(),
    PLAIN.encode("utf-16"),
    PLAIN.replace("\t", "\xa0\xa0").replace(" = ", "\xa0=\xa0").encode(),
    PLAIN.replace("[report]", "[ report ]").encode(),
])
def test_forms_that_perf_refuses_are_read(sear, data):
    USER_FILE.write_bytes(data)
    assert sear("config") == PLAIN_LIST


@pytest.mark.parametrize("words", [[], ["--list"], ["--user", "-l"], ["report.children"], ["report.unset"],
                                   ["call-graph.order", "report.children"], ["a.b=1", "report.children"]])
def test_queries_are_perfs(sear, perf, words):
    def ask(tool):
        USER_FILE.write_text(PLAIN)
        return tool("config", *words)
    assert ask(sear) == ask(perf)


@pytest.mark.parametrize("name, value", [("PERF_CONFIG", "other"), ("PERF_CONFIG", "absent"),
                                         ("PERF_CONFIG", "/dev/null"), ("PERF_CONFIG_NOGLOBAL", "1"),
                                         ("PERF_CONFIG_NOGLOBAL", "0")])
@pytest.mark.parametrize("words", [["-l"], ["--user", "-l"]])
def test_environment_picks_the_files_as_in_perf(sear, perf, monkeypatch, name, value, words):
    USER_FILE.write_text(PLAIN)
    Path("other").write_text("[z]\nq = 1\n")
    monkeypatch.setenv(name, value)
    assert sear("config", *words) == perf("config", *words)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_file_of_another_user_is_ignored(sear, perf):
    USER_FILE.write_text(PLAIN)
    os.chown(USER_FILE, 65534, 65534)
    done = sear.run("config", "-l")
    assert done.stdout == perf("config", "-l") == ""
    assert "belongs neither to you nor to root" in done.stderr


@pytest.mark.parametrize("line", ["two words", 'a = "open', "a = c:\\dir", "report.group = true", "= 1"])
def test_bad_line_is_named_and_costs_only_itself(sear, line):
    USER_FILE.write_text(PLAIN.replace("\n\n", f"\n{line}\n"))
    done = sear.run("config", "-l")
    assert done.stdout == PLAIN_LIST
    assert f".perfconfig, line 4: ignoring '{line}'" in done.stderr


def test_variables_under_a_bad_heading_do_not_join_the_section_before(sear):
    USER_FILE.write_text("[report]\n[top\nchildren = false\n")
    assert sear("config", "-l") == ""


@pytest.mark.parametrize("words", [["children"], [".a"], ["a.b="], ["a.b c=1"], ["-l", "a.b"], ["--user", "--system"],
                                   ["a.b=1", "c=2"]])
def test_bad_request_changes_nothing(sear, words):
    USER_FILE.write_text(PLAIN)
    sear.fails("config", *words)
    assert USER_FILE.read_text() == PLAIN


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
def test_setting_keeps_every_other_byte(sear, line_break):
    def saved(text):
        return text.replace("\n", line_break).encode()
    USER_FILE.write_bytes(saved("# top\n[Report]\n  Children=no  # why\n\n; next\n[ui]\nnonsense here"))
    sear("config", "report.children=yes", "report.group=no", "hist.percentage=relative")
    assert USER_FILE.read_bytes() == saved("# top\n[Report]\n  Children=yes  # why\n\tgroup = no\n\n; next\n[ui]\n"
                                           "nonsense here\n[hist]\n\tpercentage = relative\n")


@pytest.mark.parametrize("before", ["", "[a]\nb = 0", "[a]\nc = 0\\", "[z]\nc = 0\\\n", "[a]\nc = 0\\\n"])
@pytest.mark.parametrize("value", ["x=y", " a  b ", 'say "#1"; \\', "two\nlines"])
def test_perf_reads_back_what_was_set(sear, perf, before, value):
    USER_FILE.write_text(before)
    sear("config", f"a.b={value}")
    assert perf("config", "a.b") == sear("config", "a.b") == f"a.b={value}\n"


def test_setting_replaces_the_target_of_a_link_and_keeps_its_mode(sear):
    target = Path("dotfiles")
    target.write_text(PLAIN)
    target.chmod(0o640)
    USER_FILE.symlink_to(target)
    with target.open() as earlier_reader:
        sear("config", "report.children=true")
        assert earlier_reader.read() == PLAIN
    assert USER_FILE.is_symlink()
    assert target.read_text() == PLAIN.replace("false", "true")
    assert target.stat().st_mode & 0o777 == 0o640


def test_setting_goes_to_the_file_that_perf_config_names(sear, monkeypatch):
    monkeypatch.setenv("PERF_CONFIG", "other")
    sear("config", "a.b=1")
    assert Path("other").read_text() == "[a]\n\tb = 1\n"
    assert not USER_FILE.exists()


@pytest.mark.usefixtures("may_record")
@pytest.mark.parametrize("variable, environment, option, used", [
    (None, None, [], {".debug"}),
    ("buildid.dir=~/configured", None, [], {"configured"}),
    ("buildid.dir=~/configured", "inherited", [], {"inherited"}),
    ("buildid.dir=~/configured", "inherited", ["--buildid-dir", "given"], {"given"}),
    (None, None, ["--buildid-dir=given"], {"given"}),
    ("buildid.dir=/dev/null", None, [], set()),
    ("record.build-id=no-cache", None, [], set()),
    ("record.build-id=skip", None, [], set()),
])
def test_binaries_are_cached_where_asked(sear, monkeypatch, variable, environment, option, used):
    if variable:
        sear("config", variable)
    if environment:
        monkeypatch.setenv("PERF_BUILDID_DIR", environment)
    done = sear.run(*option, *RECORD, *WORKLOAD)
    assert done.returncode == 0 and "cannot" not in done.stderr
    assert {path.parent.name for path in Path().glob("*/.build-id")} == used


def test_buildid_dir_needs_a_directory(sear):
    assert "--buildid-dir needs a value" in sear.fails("--buildid-dir")
    assert "--buildid-dir needs a directory" in sear.fails("--buildid-dir=", "evlist")


@pytest.mark.usefixtures("may_record")
@pytest.mark.parametrize("variables, options, has_chain, stack_size", [
    (["call-graph.record-mode=fp"], ["-g"], True, None),
    (["call-graph.record-mode=fp"], [], False, None),
    (["record.call-graph=dwarf,1024"], ["-g"], True, "1024"),
    (["call-graph.record-mode=dwarf", "call-graph.dump-size=2048"], ["-g"], True, "2048"),
    (["call-graph.record-mode=fp", "call-graph.dump-size=2048"], ["--call-graph", "dwarf,512"], True, "512"),
])
def test_stacks_are_recorded_as_configured(sear, perf, variables, options, has_chain, stack_size):
    sear("config", *variables)
    sear(*RECORD, "-N", "--raw-stacks" if stack_size else "-q", *options, *WORKLOAD)
    attribute = perf("evlist", "-v")
    assert ("CALLCHAIN" in attribute) == has_chain
    assert re.findall(r"sample_stack_user: (\d+)", attribute)[:1] == ([stack_size] if stack_size else [])


@pytest.mark.parametrize("name, value", [("record.build-id", "maybe"), ("call-graph.record-mode", "guess"),
                                         ("call-graph.dump-size", "8,192"), ("call-graph.dump-size", "1m")])
def test_bad_value_is_named_with_its_file_and_line(sear, name, value):
    sear("config", f"{name}={value}")
    message = sear.fails(*RECORD, "-g", *WORKLOAD)
    assert f".perfconfig, line 2: {name}: " in message and f"'{value}'" in message
