"""`report --header-only` prints what perf prints."""

import re

import pytest

from perfdata import ATTR_FIELDS, ATTR_FLAGS, HARDWARE, HW_CACHE, SOFTWARE, U64, Recording

DETAIL = pytest.mark.parametrize("detail", [[], ["-I"]], ids=["short", "full"])

# perf prints what lies where these files' features would be, or refuses the file.
MISREAD_BY_PERF = ("interrupted-", "big-endian-ppc64-", "attr144-", "hiperf-", "simpleperf-offcpu")
# perf takes every string for a multiple of 64 bytes, and so misses the places of these files' CPUs.
SHORT_STRINGS = ("branch-stack-propeller-", "weight-struct-load-latency-")


def header(tool, path, *flags):
    return tool("report", "--header-only", "-f", "-i", path, *flags)


def plain(**options):
    recording = Recording(**options)
    recording.event("ticks", type=SOFTWARE)
    recording.comm(7, "worker")
    return recording


def described(order):
    """Has every feature that the header shows, but for the directory format."""
    recording = Recording(order)
    for name in ("cycles", "instructions", "branches"):
        recording.event(name, "ip identifier")
    recording.comm(7, "worker")
    for name in ("hostname", "osrelease", "version", "cpudesc", "cpuid"):
        recording.feature(name, f"the {name}")
    recording.feature("arch", "x86_64")
    recording.feature("nrcpus", 2, 1)
    recording.feature("total_mem", U64(2**33))
    recording.feature("cmdline", ["perf", "two words", ""])
    recording.feature("cpu_topology", ["0-1"], ["0", "1"], (0, 0), (1, 0), ["0-1"], 0, 0)
    recording.feature("numa_topology", [(0, U64(2048), U64(1024), "0-1")])
    recording.feature("pmu_mappings", [(4, "cpu"), (11, "ibs_op")])
    recording.feature("group_desc", [("pair", 0, 2), ("{anon_group}", 2, 1)])
    recording.feature("sample_time", U64(5000), U64(1234567891))
    recording.feature("mem_topology", *map(U64, (1, 2**27, 1, 12, 70, 70, 0b1011101, 3)))
    recording.feature("clockid", U64(1))
    recording.feature("compressed", 0, 1, 3, 4, 2**19)
    recording.feature("cpu_pmu_caps", [("branches", "16"), ("max_precise", "0")])
    recording.feature("clock_data", 1, 11, U64(1700000000012345678), U64(5000000007))
    recording.feature("hybrid_topology", [("cpu_core", "0"), ("cpu_atom", "1")])
    recording.feature("pmu_caps", [([("a", "1"), ("b", "2")], "ibs_op"), ([("c", "3")], "ibs_fetch")])
    return recording


@DETAIL
@pytest.mark.parametrize("order, pipe", [("<", False), (">", False), ("<", True)])
def test_every_feature_is_printed_as_by_perf(sear, perf, order, pipe, detail):
    recording = described(order)
    if not pipe:  # perf stops at these in a pipe
        recording.feature("branch_stack")
        recording.feature("stat")
        recording.feature("auxtrace", U64(0))
        recording.feature("cache", 1, [(1, 64, 64, 8, "Data", "32K", "0"), (3, 64, 8192, 16, "Unified", "8192K", "0")])
    path = recording.write(pipe=pipe)
    assert header(sear, path, *detail) == header(perf, path, *detail)


@pytest.mark.parametrize("order", "<>")
def test_every_field_of_an_attribute_is_printed_as_by_perf(sear, perf, order):
    numbers = {name: number for number, name in enumerate(ATTR_FIELDS, 1000)
               if name not in ("size", "flags", "reserved_2", "aux_action")}
    numbers |= {"sample_type": 2**25 - 1, "read_format": 31, "branch_sample_type": 2**20 - 1, "clockid": -3}
    flags = {name: 1 for name in ATTR_FLAGS if not name.startswith("defer")}
    recording = Recording(attr_size=136)
    recording.event("all", **numbers, **flags)
    recording.record("finished_round")
    wanted = header(perf, recording.write()).splitlines()[2:]
    other = Recording(order, attr_size=136)
    other.events = recording.events
    other.record("finished_round")
    assert header(sear, other.write()).splitlines()[2:] == wanted


@pytest.mark.parametrize("kind, config", [(HARDWARE, 9), (HARDWARE, 10), (HARDWARE, 4 << 32), (SOFTWARE, 11),
                                          (SOFTWARE, 99), (HW_CACHE, 0x10102), (HW_CACHE, 7), (5, 0), (2**32 - 1, 1)])
def test_types_and_configs_are_named_as_by_perf(sear, perf, kind, config):
    recording = Recording()
    recording.event("event", ids=[], type=kind, config=config)
    recording.comm(7, "worker")
    path = recording.write()
    assert header(sear, path) == header(perf, path)


@DETAIL
@pytest.mark.parametrize("recorder", ["sear", "perf"])
def test_a_fresh_recording_is_described_as_by_perf(request, sear, perf, recorder, detail):
    request.getfixturevalue(recorder)("record", "-q", "-e", "cpu-clock:u,page-faults:u", "-o", "fresh", "--", "true")
    assert header(sear, "fresh", *detail) == header(perf, "fresh", *detail)


def test_public_recordings_are_described_as_by_perf(sear, perf, corpus):
    for path in sorted(corpus.glob("*.data")):
        if not path.name.startswith((*MISREAD_BY_PERF, "pipe-intel-pt")):  # whose trace perf would decode
            detail = [] if path.name.startswith(SHORT_STRINGS) else ["-I"]
            # The reference is built without libbpf. test_bpf.py compares these lines with another perf's.
            ours = re.sub(r"(?m)^# (bpf_prog_info|\tsub_prog|btf info) .*\n", "", header(sear, path, *detail))
            assert ours == header(perf, path, *detail), path.name


def test_strings_neither_forge_lines_nor_drive_a_terminal(sear):
    def shown(text):
        recording = described("<")
        recording.events[0].name = text
        for name in ("hostname", "osrelease", "version", "arch", "cpudesc", "cpuid"):
            recording.feature(name, text)
        recording.feature("cmdline", [text])
        recording.feature("cpu_topology", [text], [text])
        recording.feature("numa_topology", [(0, U64(1), U64(1), text)])
        recording.feature("pmu_mappings", [(4, text)])
        recording.feature("group_desc", [(text, 0, 2)])
        recording.feature("cache", 1, [(1, 1, 1, 1, text, text, text)])
        recording.feature("cpu_pmu_caps", [(text, text)])
        recording.feature("hybrid_topology", [(text, text)])
        recording.feature("pmu_caps", [([(text, text)], text)])
        return header(sear, recording.write(), "-I").splitlines()[2:]

    assert shown("a\nb\rc\x1b[2J\x9b%s") == shown("a?b?c?[2J??%s")


def test_a_damaged_feature_is_named_and_the_others_are_printed(sear):
    recording = plain()
    recording.feature("cmdline", 1000, "only one")
    recording.feature("cpuid", "fine")
    done = sear.run("report", "--header-only", "-i", recording.write())
    assert done.returncode == 0 and "damaged header section CMDLINE" in done.stderr
    assert "# cpuid : fine\n" in done.stdout and "# cmdline" not in done.stdout


def test_the_header_of_a_cut_file_comes_with_a_warning(sear):
    path = plain().write()
    path.write_bytes(path.read_bytes()[:270])
    assert "is cut short" in sear.run("report", "--header-only", "-i", path).stderr


def test_the_layouts_of_hiperf_and_simpleperf_are_no_damage(sear):
    recording = plain()
    recording.feature("cmdline", 10, b"hiperf -a\0")
    recording.feature("auxtrace", U64(4096), U64(48))
    done = sear.run("report", "--header-only", "-i", recording.write())
    assert not done.stderr
    assert "# cmdline : hiperf -a \n" in done.stdout and "# contains AUX area data" in done.stdout


def test_features_that_are_record_types_of_their_own_are_read(sear):
    recording = plain(order=">")
    recording.feature("hostname", "power7")
    recording.feature("arch", "ppc64")
    numbered = b"".join(recording.pack("IHH", 66 + bit, 0, 8 + len(section)) + section
                        for bit, section in recording.features.items())
    recording.features.clear()
    whole = recording.pipe_bytes()
    done = sear.run("report", "--header-only", "-i", "-", input=whole[:16] + numbered + whole[16:], text=False)
    assert not done.stderr
    assert b"# hostname : power7\n# arch : ppc64\n" in done.stdout
