"""`sear evlist`, against perf and against how each recording was built."""

import pytest

from perfdata import RAW, SOFTWARE, TRACEPOINT, Recording

FLAGS = [[], ["-v"], ["-F"], ["-g"], ["-F", "-v"], ["--trace-fields"], ["-F", "--trace-fields"],
         ["-v", "--trace-fields"], ["-g", "--trace-fields"], ["-f"]]
FORMAT_START = """name: {}
ID: {}
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

"""
FIELDS = "\tfield:char who[8];\toffset:8;\tsize:8;\tsigned:0;\n\tfield:int much;\toffset:16;\tsize:4;\tsigned:1;\n"


def tracing_data(recording, formats):
    """The start of a trace.dat of version 6, with one system."""
    def sized(content):
        return recording.words(len(content)) + content.encode()

    page = "".join(f"\tfield: {name};\toffset:{offset};\tsize:{size};\tsigned:1;\n" for name, offset, size in
                   [("u64 timestamp", 0, 8), ("local_t commit", 8, 8), ("char data", 16, 4080)])
    start = b"\x17\x08\x44tracing0.6\0\0\x08" + recording.pack("I", 4096)
    start += b"header_page\0" + sized(page) + b"header_event\0" + sized("")
    system = recording.pack("II", 0, 1) + b"shop\0" + recording.pack("I", len(formats)) + b"".join(map(sized, formats))
    return start + system + recording.pack("II", 0, 0) + sized("")


def groups():
    recording = Recording()
    recording.event("cycles:u", "ip tid id", freq=1, sample_period=4000, exclude_kernel=1)
    recording.event("instructions", "ip tid id", config=1, sample_period=100003)
    recording.event("loads", "ip tid id", type=RAW, config=0x1cd, precise_ip=2)
    recording.event("cpu-clock", "ip tid id", type=SOFTWARE)
    recording.event("task-clock", "ip tid id", type=SOFTWARE, config=1)
    recording.feature("group_desc", [("{anon_group}", 0, 2), ("clocks", 3, 2)])
    return recording


def tracepoints():
    recording = Recording()
    recording.event("shop:pay", "ip tid id raw", type=TRACEPOINT, config=60001)
    recording.event("shop:ring", "ip tid id raw", type=TRACEPOINT, config=60002)
    recording.event("cycles", "ip tid id")
    formats = [FORMAT_START.format("pay", 60001) + FIELDS + '\nprint fmt: "%d", REC->much\n',
               FORMAT_START.format("ring", 60002) + '\nprint fmt: ""\n']
    recording.feature("tracing_data", tracing_data(recording, formats))
    return recording


@pytest.mark.parametrize("flags", FLAGS, ids=" ".join)
@pytest.mark.parametrize("builder", [groups, tracepoints])
def test_prints_what_perf_prints(sear, perf, builder, flags):
    recording = builder()
    recording.record("finished_round")
    recording.write("some.data")
    assert sear("evlist", *flags, "-i", "some.data") == perf("evlist", *flags, "-i", "some.data")


@pytest.mark.parametrize("flags", [[], ["-v"], ["-F"]], ids=" ".join)
def test_pipe_is_listed_as_perf_lists_it(sear, perf, flags):
    recorder = perf.run("record", "-e", "cpu-clock:u,page-faults:u", "-o", "-", "true", text=False)
    if recorder.returncode:
        pytest.skip("perf cannot record here")
    options = dict(input=recorder.stdout, text=False)
    assert sear("evlist", *flags, **options) == perf("evlist", *flags, "-i", "-", **options)


def test_tracepoints_of_a_pipe_have_names_and_fields(sear):
    tracepoints().write(pipe=True)
    assert sear("evlist", "--trace-fields").splitlines()[:2] == ["shop:pay: trace_fields: who,much",
                                                                 "shop:ring: (no trace field)"]


def test_tracepoint_without_a_format_says_so(sear):
    recording = Recording()
    recording.event("shop:pay", type=TRACEPOINT, config=60001)
    recording.write()
    assert sear("evlist", "--trace-fields") == "shop:pay: (the recording lacks its format)\n"


def test_names_neither_forge_lines_nor_drive_a_terminal(sear):
    recording = Recording()
    recording.event("a\nb", "ip id")
    recording.event("\x1b[2J", "ip id")
    recording.feature("group_desc", [("x\ry", 0, 2)])
    recording.write()
    assert sear("evlist", "-g") == "x?y{a?b,?[2J}\n"
    assert sear("evlist").startswith("a?b\n?[2J\n")


@pytest.mark.parametrize("args, cause", [(["-g", "-v"], "--group"), (["-g", "-F"], "--group"), (["x"], "-i"),
                                         (["-i", "absent.data"], "absent.data")])
def test_bad_use_is_refused_with_its_cause(sear, args, cause):
    groups().write()
    assert cause in sear.fails("evlist", *args)
