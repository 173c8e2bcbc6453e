"""sear list."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from pretend import Pretending
from support import PROGRAMS, build


def on_terminal(sear, *args, **variables):
    """What the terminal is sent, which must be less than it buffers."""
    screen, terminal = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if "PAGER" not in name} | variables
    subprocess.run([sear.path, *args], stdout=terminal, env=environment, check=True, timeout=60)
    os.write(terminal, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    return shown.decode().removesuffix("END")


def names(tool, *args):
    return tool("list", "--raw-dump", *args).split()


@pytest.mark.parametrize("args", ["sw", "hw", "--raw-dump sw", "--json sw", "--details sw", "--raw-dump cache"])
def test_generic_events_are_listed_as_perf_does(sear, perf, args):
    assert sear("list", *args.split()) == perf("list", *args.split())


@pytest.mark.parametrize("model", ["haswell", "skylake", "sapphirerapids", "alderlake"])
@pytest.mark.parametrize("args", ["--no-desc --details --deprecated pmu", "--no-desc pmu", "--raw-dump cycle_a*stall"])
def test_pmu_events_are_listed_as_perf_does(sear, perf, model, args):
    expected = Pretending(perf, model)("list", *args.split())
    assert "cycle_activity.stalls" in expected
    assert Pretending(sear, model)("list", *args.split()) == expected


@pytest.mark.parametrize("model", ["skylake", "alderlake"])
def test_hardware_events_that_open_are_listed_as_perf_does(sear, perf, model, monkeypatch):
    kernel = build("kernel.so", "-D_GNU_SOURCE", "-shared", "-fPIC", PROGRAMS / "every_event_opens.c")
    monkeypatch.setenv("ASAN_OPTIONS", "verify_asan_link_order=0")
    sear, perf = (Pretending(tool, model, LD_PRELOAD=kernel) for tool in (sear, perf))
    assert {"cycles", "branches"} < set(names(sear, "hw")) and "LLC-load-misses" in sear("list", "cache")
    for args in (["hw", "cache"], ["--json", "hw"], ["--json", "cache"]):
        assert sear("list", *args) == perf("list", *args)
    assert sear("list", "--no-desc").split("rNNN")[0] == perf("list", "--no-desc").split("rNNN")[0]


def test_tracepoints_are_listed_as_perf_does(sear, perf):
    if not names(perf, "sched:*"):
        pytest.skip("tracefs cannot be read")
    for args in (["tracepoint"], ["--details", "sched:sched_wak*"]):
        assert sear("list", *args) == perf("list", *args)


def test_a_description_is_wrapped_as_perf_does(sear, perf):
    event = "l1d_pend_miss.fb_full"
    perf = Pretending(perf, "skylake")
    entry = next(entry for entry in json.loads(perf("list", "--json", "pmu")) if entry["EventName"] == event)
    Path("cache.json").write_text(json.dumps([{"EventName": event, "BriefDescription": entry["BriefDescription"]}]))
    shown = Pretending(sear, "skylake", SEAR_PMU_EVENTS=".")("list", event)
    assert shown.split() and shown.replace(", ", ",").split() == perf("list", event).split()
    assert max(map(len, shown.splitlines())) <= 80


def test_a_word_matches_part_of_a_name_an_alias_or_a_topic(sear):
    sear = Pretending(sear, "skylake")
    assert names(sear, "--unit", "software", "M??OR-fault") == ["major-faults", "minor-faults"]
    assert names(sear, "--unit", "software", "cs") == ["cs"]
    assert "itlb.itlb_flush" in names(sear, "virtual memory")


@pytest.mark.parametrize("args, unit", [("--cputype atom", "cpu_atom"), ("--cputype core", "cpu_core"),
                                        ("--unit cpu_atom", "cpu_atom")])
def test_one_kind_of_core_can_be_chosen(sear, args, unit):
    entries = json.loads(Pretending(sear, "alderlake")("list", "--json", *args.split(), "pmu"))
    assert {entry["Unit"] for entry in entries} == {unit}


def test_numbered_pmus_are_listed_once_with_scale_and_form(sear, monkeypatch):
    for number in range(2):
        pmu = Path(f"sys/bus/event_source/devices/uncore_imc_{number}")
        for name, text in {"type": 20 + number, "cpumask": 0, "format/event": "config:0-7", "events/read": "event=04",
                           "events/read.unit": "MiB", "events/read.scale": 0.5}.items():
            (pmu / name).parent.mkdir(parents=True, exist_ok=True)
            (pmu / name).write_text(f"{text}\n")
    monkeypatch.setenv("SYSFS_PATH", "sys")
    assert json.loads(sear("list", "--json", "--unit", "imc")) == [
        {"Unit": "uncore_imc", "EventName": "uncore_imc/read/", "ScaleUnit": "0.5MiB", "EventType": "Kernel PMU event",
         "Encoding": "uncore_imc/event=0x4/"},
        {"EventName": "uncore_imc/event=0..255/modifier", "EventType": "Raw event descriptor",
         "Encoding": "uncore_imc/event=0..255/modifier"}]


def test_no_match_is_said_and_leaves_valid_json(sear):
    done = sear.run("list", "--json", "no_such_event")
    assert (done.returncode, json.loads(done.stdout)) == (0, [])
    assert "no_such_event" in done.stderr


@pytest.mark.parametrize("args", ["metric", "--debug", "--cputype big", "--unit none", "--json --raw-dump"])
def test_what_cannot_be_listed_is_refused_by_name(sear, args):
    assert args.split()[-1] in sear.fails("list", *args.split())


def test_output_goes_to_a_file(sear):
    assert sear("list", "-o", "events", "user_time") == ""
    assert Path("events").read_text() == "\ntool:\n  user_time\n"


def test_only_a_terminal_gets_the_pager(sear, monkeypatch):
    assert "USER_TIME" in on_terminal(sear, "list", "user_time", PAGER="tr a-z A-Z")
    assert "USER_TIME" in on_terminal(sear, "list", "user_time", PAGER="false", PERF_PAGER="tr a-z A-Z")
    assert "user_time" in on_terminal(sear, "list", "user_time", PAGER="tr a-z A-Z", PERF_PAGER="")
    assert "user_time" in on_terminal(sear, "--no-pager", "list", "user_time", PAGER="tr a-z A-Z")
    assert "user_time" in on_terminal(sear, "list", "user_time", PATH="/nowhere"), "without less"
    monkeypatch.setenv("PAGER", "tr a-z A-Z")
    assert "user_time" in sear("list", "user_time")


def test_leaving_the_pager_early_is_no_failure(sear):
    assert on_terminal(sear, "list", PAGER="true") == ""


def test_a_pager_that_does_not_exist_is_an_error(sear, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        on_terminal(sear, "list", "sw", PAGER="no-such-pager")
    assert "cannot run the pager 'no-such-pager'" in capfd.readouterr().err
