"""Vendor events: the built-in tables, a user's folder, and descriptions."""

import ctypes.util
import json
import os
import platform
import re
import subprocess
from pathlib import Path

import pytest

from pretend import Pretending
from support import ROOT

MODELS = ["haswell", "skylake", "sapphirerapids", "alderlake", "zen3", "zen5"]
ONE_OF_EACH_OTHER_TABLE = [
    *(f"GenuineIntel-6-{model}" for model in (
        "BE-0 3D-4 56-3 4F-1 55-7 55-4 96-1 CF-2 5C-9 7A-1 B6-0 AD-1 3F-2 7E-5 6A-6 57-1 A7-1 AF-3 4D-8 86-4 8C-1"
    ).split()),
    "AuthenticAMD-23-31-0", "AuthenticAMD-25-11-1",
]
OTHER_HYBRIDS = ["GenuineIntel-6-AA-4", "GenuineIntel-6-BD-1"]
needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="perf has only its own architecture's tables")


def listed(tool, *words):
    """The vendor events, by PMU and name."""
    entries = json.loads(tool("list", "--json", *words, "pmu"))
    return {(entry["Unit"], entry["EventName"]): entry for entry in entries if "Topic" in entry}


def encodings(tool):
    return {name: entry["Encoding"] for (_, name), entry in listed(tool, "--no-desc").items()}


def attributes(tool, names):
    """The type, config, config1 and config2 that each event is opened with, in order."""
    log = tool.run("stat", "-vv", "-e", ",".join(names), "true").stderr
    blocks = [block.split("\n---")[0] for block in log.split("perf_event_attr:\n")[1:]]
    fields = [r"type", r"config", r"\{ bp_addr, config1 \}", r"\{ bp_len, config2 \}"]

    def value(block, field):
        found = re.search(rf"^  {field} +(\w+)", block, re.MULTILINE)
        return int(found[1], 0) if found else 0

    opened = [tuple(value(block, field) for field in fields) for block in blocks]
    return [attr for i, attr in enumerate(opened) if not i or attr != opened[i - 1]]  # a refused one is tried again


def write_events(path, *events):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(events))


@needs_x86
@pytest.mark.parametrize("model", MODELS)
def test_every_core_event_opens_with_perfs_attributes(sear, perf, model):
    perf = Pretending(perf, model)
    names = sorted({name for _, name in listed(perf)})
    expected = attributes(perf, names)
    assert len(expected) > 200
    assert attributes(Pretending(sear, model), names) == expected


@needs_x86
@pytest.mark.parametrize("processor", ONE_OF_EACH_OTHER_TABLE + OTHER_HYBRIDS)
def test_other_processors_have_perfs_events(sear, perf, processor):
    def facts(tool):
        events = listed(Pretending(tool, "alderlake" if processor in OTHER_HYBRIDS else "skylake",
                                   PERF_CPUID=processor))
        return {key: (entry["Topic"], set(re.split("[/,]", entry["Encoding"])), entry.get("Deprecated"))
                for key, entry in events.items()}

    expected = facts(perf)
    assert len(expected) > 50
    assert facts(sear) == expected


def test_names_are_found_in_any_letter_case(sear):
    assert attributes(Pretending(sear, "zen3"), ["OP_CACHE_HIT_MISS.Op_Cache_Hit"]) == [(4, 0x20000038F, 0, 0)]


@pytest.mark.parametrize("midr, has_sve", [("0x00000000413fd0c1", False), ("0x411fd401", True), ("0x410fd4f0", True)])
def test_neoverse_is_known_at_any_revision(sear, midr, has_sve):
    events = encodings(Pretending(sear, "skylake", PERF_CPUID=midr))
    assert events["l1d_cache_refill"] == "cpu/event=0x3/"
    assert events["stall_backend"] == "cpu/event=0x24/"
    assert events.get("sve_inst_spec") == ("cpu/event=0x8006/" if has_sve else None)


@pytest.mark.parametrize("processor", ["AuthenticAMD-23-1-1", "GenuineIntel-6-2A-7", "GenuineIntel-6-3CC-1", "x"])
def test_a_processor_without_a_table_gets_no_other_ones_events(sear, processor):
    assert not encodings(Pretending(sear, "skylake", PERF_CPUID=processor))


def test_a_hybrid_model_with_one_kind_of_core_has_the_performance_cores_events(sear):
    events = encodings(Pretending(sear, "skylake", PERF_CPUID="GenuineIntel-6-97-5"))
    assert events["ocr.demand_data_rd.any_response"].startswith("cpu/event=0x2a,")


@pytest.mark.parametrize("model", MODELS)
def test_the_stall_and_op_cache_events_need_no_library_for_a_description(sear, model):
    events = listed(Pretending(sear, model))
    chosen = [entry for (_, name), entry in events.items()
              if name.startswith(("cycle_activity.", "resource_stalls.", "op_cache_hit_miss."))]
    assert chosen and all(entry.get("BriefDescription") for entry in chosen)


@needs_x86
def test_libpfm_describes_an_event_that_it_names_otherwise(sear):
    if not ctypes.util.find_library("pfm"):
        pytest.skip("libpfm4 is not installed")
    key = ("cpu", "ex_ret_brn_misp")
    described = listed(Pretending(sear, "zen3", LIBPFM_FORCE_PMU="amd64_fam19h_zen3"))
    assert "mispredicted" in described[key]["BriefDescription"]
    assert "BriefDescription" not in listed(Pretending(sear, "zen3"))[key], "that would be about the real processor"


def test_a_folder_adds_to_the_tables_and_wins_over_them(sear):
    write_events("own/odd-things.json",
                 {"EventName": "MINE.X", "EventCode": "0xB7, 0xBB", "UMask": "0x1", "CounterMask": "10", "Invert": "1",
                  "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x10001", "BriefDescription": "Short.",
                  "PublicDescription": "Long."},
                 {"EventName": "resource_stalls.any", "EventCode": "0x77"},
                 {"EventName": "elsewhere", "EventCode": "1", "Unit": "iMC"}, {"MetricName": "ratio"})
    sear = Pretending(sear, "skylake", SEAR_PMU_EVENTS="own")
    events = encodings(sear)
    assert events["resource_stalls.any"] == "cpu/event=0x77/"
    assert "resource_stalls.sb" in events and "elsewhere" not in events
    assert attributes(sear, ["mine.x"]) == [(4, 0x0A8001B7, 0x10001, 0)]
    assert sear("list", "mine") == "\nodd things:\n  mine.x\n       [Short. Unit: cpu]\n"
    assert sear("list", "-v", "mine") == "\nodd things:\n  mine.x\n       [Long]\n"


def test_a_mapfile_named_in_the_configuration_adds_a_processor(sear):
    write_events("arch/arm64/common.json", {"EventName": "CPU_CYCLES", "EventCode": "0x11"})
    write_events("arch/arm64/maker/new/general.json", {"ArchStdEvent": "cpu_cycles"})
    Path("arch/arm64/mapfile.csv").write_text(
        "# comment\n((a{999}){999}){999},v1,none,core\n0x00000000990f0010,v1,maker/new,core\n")
    Path(".perfconfig").write_text("[events]\nfolder = arch\n")
    assert encodings(Pretending(sear, "skylake", PERF_CPUID="0x991f0012")) == {"cpu_cycles": "cpu/event=0x11/"}


@pytest.mark.parametrize("content, cause", [
    ('[{"EventName": ', "bad.json:1:"),
    ("[" * 100000, "depth"),
    ('[{"EventName": "a", "EventCode": "1,name=b", "UMask": "2/"}]', "a: UMask is not a number"),
    ('[{"EventName": "a", "EventCode": 3}]', "a: EventCode is not a number"),
    ('[{"EventName": "a", "MSRIndex": "0x123"}]', "MSRIndex 0x123"),
    ('[{"EventName": "a b/"}]', "cannot be the name"),
    ('[{"ArchStdEvent": "gone"}]', "standard event 'gone'"),
], ids=["cut", "deep", "text", "unquoted", "register", "name", "standard"])
def test_a_bad_file_is_named_with_the_cause(sear, content, cause):
    Path("bad.json").write_text(content)
    message = Pretending(sear, "skylake", SEAR_PMU_EVENTS=".").fails("list", "pmu")
    assert "./bad.json" in message and cause in message


def test_a_missing_folder_or_a_fifo_is_an_error(sear):
    assert "absent" in Pretending(sear, "skylake", SEAR_PMU_EVENTS="absent").fails("list", "pmu")
    os.mkfifo("pipe.json")
    assert "pipe.json" in Pretending(sear, "skylake", SEAR_PMU_EVENTS=".").fails("list", "pmu")


def test_a_description_stays_text(sear):
    hostile = 'a\x1b[2J"\\\nb'
    write_events("own/t.json", {"EventName": "mine", "EventCode": "1", "BriefDescription": hostile}, 7, [], None)
    sear = Pretending(sear, "skylake", SEAR_PMU_EVENTS="own")
    assert '[a?[2J"\\?b. Unit: cpu]' in sear("list", "mine")
    assert listed(sear)["cpu", "mine"]["BriefDescription"] == hostile


def test_the_generator_keeps_encodings_once_and_no_descriptions():
    event = {"EventName": "A.B", "EventCode": "0xa3", "CounterMask": "12", "BriefDescription": "prose"}
    write_events("arch/x86/one/some-topic.json", event, {"EventName": "UNC", "Unit": "iMC"})
    write_events("arch/x86/two/some-topic.json", event)
    Path("arch/x86/mapfile.csv").write_text("Family-model,Version,Filename,EventType\nP-1,v,one,core\nP-2,v,two,core\n")
    Path("arch/arm64").mkdir()
    Path("arch/arm64/mapfile.csv").touch()
    subprocess.run([ROOT / "tools/make-event-tables", "arch", "."], check=True)
    assert Path("processors.txt").read_text().splitlines()[2:] == ["P-1 one cpu=a", "P-2 two cpu=b"]
    assert Path("events.txt").read_text().splitlines()[2:] == ["[some topic", "a", " ab Ea3Cc .b"]
