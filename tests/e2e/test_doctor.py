"""The closing line of record and flame, and sear doctor."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from perfdata import CONTEXT_KERNEL, CONTEXT_USER, KERNEL, Recording, text
from support import PROGRAMS, build, need
from test_record import ordinary_user, paranoid_level, subject  # noqa: F401 (fixtures)

UNWOUND, TRUNCATED = 0xfe5ea20000000000, 0xfe5ea20000000010  # docs/file-format.md
STACK_COPY, NO_BINARY, NO_RULES, BAD_FRAME, DEPTH, UNSUPPORTED, CHAIN = range(1, 8)
BASE, KERNEL_BASE = 0x400000, 0xffffffff81000000
may_profile = pytest.mark.skipif(os.geteuid() != 0 and paranoid_level() > 2, reason="this user may not profile")


class Made(Recording):
    """Stacks as sear's recorder leaves them. The kernel has one function, which KSYMBOL names."""

    NAMED = 0xffffffffc0000000

    def __init__(self, **attr):
        super().__init__()
        self.clock = self.event("cycles", "ip tid time period callchain", **attr)
        self.comm(7, "made")
        for address, name in (UNWOUND, "[sear:unwound]"), (TRUNCATED, "[truncated]"), (self.NAMED, "known"):
            self.record("ksymbol", self.pack("QIHH", address, 16, 2, 0) + text(name))
        self.mapped = 0

    def code(self, path, **options):
        """Maps a file, and gives an address in its ELF header, where no symbol is."""
        self.mapped += 1
        self.mmap(7, BASE * self.mapped, 0x1000, path, **{"kind": "mmap", **options})
        return BASE * self.mapped + 8

    def stacks(self, count, *user, truncation=0):
        chain = [CONTEXT_KERNEL, self.NAMED] + [CONTEXT_USER] * bool(user) + list(user)
        for _ in range(count):
            self.sample(self.clock, KERNEL, pid=7, ip=self.NAMED, time=5,
                        callchain=chain + [CONTEXT_KERNEL, TRUNCATED + truncation] * bool(truncation))


def shares(report):
    """Each line that begins with a share, as (share, the rest)."""
    return re.findall(r"^ +([<\d.]+%|\?)  (.*)", report, re.MULTILINE)


def verdicts(report):
    """By subject: whether it works, and the rest of the entry."""
    entries = re.findall(r"^(yes|NO) +(\w+(?: \w+)?)  +(.*(?:\n  .*)*)", report, re.MULTILINE)
    return {name: (verdict == "yes", rest) for verdict, name, rest in entries}


def test_flame_and_doctor_give_the_same_figures(sear):
    made = Made()
    made.stacks(6)
    made.stacks(2, made.code("/absent/a"), truncation=NO_BINARY)
    made.record("lost", made.words(100, 2))
    made.record("lost_samples", made.words(2))  # the same loss again, as a counter's total
    made.write()
    figures = "8 samples, 75.0% of stacks whole, 80.0% of frames named, 2 lost (20.0%)"
    assert sear("doctor", "-i", "perf.data").splitlines()[0] == figures
    said = sear.run("flame", "-i", "perf.data").stderr
    assert said == f"sear: wrote flame.svg: {figures}; see sear doctor -i perf.data\n"
    assert sear.run("flame", "-q", "-i", "perf.data").stderr == ""


def test_a_share_is_never_rounded_to_all_or_nothing(sear):
    made = Made()
    made.stacks(20000)
    made.stacks(1, made.code("/absent/a"), truncation=STACK_COPY)
    made.record("lost", made.words(100, 1))
    assert "99.9% of stacks whole, 99.9% of frames named, 1 lost (<0.1%)" in sear("doctor", "-i", made.write())


def test_a_sound_recording_gets_its_figures_alone(sear):
    made = Made()
    made.stacks(3)
    report = sear("doctor", "-i", made.write())
    assert report == "3 samples, 100.0% of stacks whole, 100.0% of frames named, none lost\n"


def test_causes_and_their_binaries_come_largest_first(sear):
    made = Made()
    small, large = made.code("/absent/small"), made.code("/absent/large")
    made.stacks(3, small, truncation=STACK_COPY)
    made.stacks(2, large, small, truncation=NO_RULES)
    made.stacks(5, small, large, truncation=NO_RULES)
    listed = shares(sear("doctor", "-i", made.write()))[:5]
    assert [share for share, _ in listed] == ["70.0%", "50.0%", "20.0%", "30.0%", "30.0%"]
    assert "no unwind data" in listed[0][1] and "deeper than the copy" in listed[3][1]
    assert [listed[i][1] for i in (1, 2, 4)] == ["/absent/large", "/absent/small", "/absent/small"]


def test_two_mappings_of_one_path_are_one_binary(sear):
    made = Made()
    made.stacks(1, made.code("/absent/a"), made.code("/absent/a", kind="mmap2"), made.code("/absent/b"))
    assert shares(sear("doctor", "-i", made.write()))[1:] == [("50.0%", "/absent/a"), ("25.0%", "/absent/b")]


def test_a_stack_that_ends_in_the_kernel_blames_no_file(sear):
    made = Made()
    made.stacks(1, truncation=NO_BINARY)
    assert "Inside exec" in sear("doctor", "-i", made.write())


@pytest.mark.parametrize("truncation, cure", [
    (STACK_COPY, "dwarf,65528"), (NO_BINARY, "missing or has changed"), (NO_RULES, "-fasynchronous-unwind-tables"),
    (BAD_FRAME, "switches stacks"), (DEPTH, "perf_event_max_stack"), (UNSUPPORTED, "only 64-bit"),
    (CHAIN, "--call-graph dwarf`"),
])
def test_each_truncation_has_its_cure(sear, truncation, cure):
    made = Made()
    made.stacks(1, made.code("/absent/a"), truncation=truncation)
    assert cure in sear("doctor", "-i", made.write())


@pytest.mark.parametrize("path, options, cause", [
    ("/absent/a", {}, "was not found"),
    ("/bin/sh", {"kind": "mmap2", "build_id": b"another build"}, "has changed"),
    ("/etc/passwd", {}, "not an ELF file"),
    ("/bin/sh", {}, "stripped"),
    ("//anon", {"kind": "mmap2"}, "no perf map"),
    (None, {}, "no code was mapped"),
])
def test_a_frame_without_a_name_has_its_cause(sear, path, options, cause):
    made = Made()
    made.stacks(1, made.code(path, **options) if path else BASE)
    share, said = shares(sear("doctor", "-i", made.write()))[0]
    assert share == "50.0%" and cause in said


@pytest.mark.parametrize("text_address, cure", [(0, "kptr_restrict=0"), (KERNEL_BASE, "--kallsyms")])
def test_a_hidden_kernel_is_told_from_a_foreign_one(sear, text_address, cure):
    made = Made()
    made.mmap(-1, text_address, 0x1000000, "[kernel.kallsyms]_text", text_address, KERNEL, "mmap")
    made.feature("osrelease", "1.0-elsewhere")
    made.sample(made.clock, KERNEL, pid=7, ip=KERNEL_BASE + 8, time=5, callchain=[CONTEXT_KERNEL, KERNEL_BASE + 8])
    assert cure in sear("doctor", "-i", made.write())


def test_missing_stacks_throttling_and_an_unsampled_kernel_are_told(sear):
    recording = Recording()
    event = recording.event("cycles:u", exclude_kernel=1)
    recording.sample(event, pid=7, ip=BASE)
    recording.record("throttle", recording.words(1, 100, 100))
    report = sear("doctor", "-i", recording.write())
    assert "of stacks whole" not in report and "record -g" in report
    assert "throttled sampling 1 time\n" in report and "perf_event_paranoid=1" in report


def diagnose_installed(sear, path, files):
    """Of a stripped program at that path, on a system that has these files too."""
    for name, content in {path: "", **files}.items():
        Path(f"root{name}").parent.mkdir(parents=True, exist_ok=True)
        Path(f"root{name}").write_text(content)
    shutil.copy("/bin/sh", f"root{path}")
    made = Made()
    made.stacks(1, made.code(path))
    return sear("doctor", "-i", made.write(), "--symfs", "root")


@pytest.mark.parametrize("package, debug_package", [
    ("xz-utils", "xz-utils-dbgsym"), ("liblzma5:amd64", "liblzma5-dbgsym"), ("libc6:arm64", "libc6-dbg"),
    ("python3.11-minimal", "python3.11-dbg"), ("openjdk-17-jre-headless:amd64", "openjdk-17-dbg"),
])
def test_the_debug_package_comes_from_dpkgs_lists(sear, package, debug_package):
    report = diagnose_installed(sear, "/usr/bin/tool", {
        f"/var/lib/dpkg/info/{package}.list": "/bin\n/bin/tool\n",
        "/var/lib/dpkg/info/other.list": "/usr/bin/tool2\n",
        "/etc/os-release": 'ID="ubuntu"\nVERSION_CODENAME=noble\n'})
    assert f"sudo apt install {debug_package}\n" in report and "https://debuginfod.ubuntu.com" in report
    assert ("ddebs.ubuntu.com noble" in report) == debug_package.endswith("dbgsym")


def test_a_path_stays_one_word_in_the_line_for_rpm(sear):
    report = diagnose_installed(sear, "/usr/bin/it's $(x)", {"/var/lib/rpm/Packages": ""})
    assert r"sudo dnf debuginfo-install $(rpm -qf '/usr/bin/it'\''s $(x)')" in report


def test_a_file_that_is_no_recording_is_refused(sear):
    assert "/etc/passwd" in sear.fails("doctor", "-i", "/etc/passwd")
    assert "-i" in sear.fails("doctor", "perf.data")


@may_profile
def test_record_tells_a_stripped_program_from_one_with_names(sear, subject):  # noqa: F811
    need("strip")
    subprocess.run(["strip", "-o", "stripped", subject], check=True)

    def named(program):
        said = sear.run("record", "-N", "-e", "page-faults:u", "-c", "1", program, "touch", 5000).stderr
        return float(re.search(r"([\d.]+)% of frames named, none lost", said)[1])

    assert named("./stripped") < 5
    assert shares(sear("doctor", "-i", "perf.data"))[2][1] == str(Path("stripped").resolve())
    assert named(subject) > 95


@may_profile
@pytest.mark.parametrize("output", ["-", "/dev/null"])
def test_a_recording_that_cannot_be_read_back_gets_what_is_known(sear, subject, output):  # noqa: F811
    said = sear.run("record", "-g", "-o", output, subject, "touch", 5000).stderr.splitlines()[-1]
    assert "% of stacks whole, none lost" in said and "named" not in said


IN_KERNEL = "dd if=/dev/urandom of=/dev/null bs=1M status=none"


@pytest.mark.parametrize("line, least, most", [
    (f"./sear record {IN_KERNEL} count=100", 80, 100),
    (f"./sear flame -- sh -c '{IN_KERNEL} count=100; true'", 80, 100),
    (f"{IN_KERNEL} & ./sear record -p $! sleep 0.6; kill $!", 80, 100),
    (f"{IN_KERNEL} count=300 & ./sear record -t $!", 80, 100),
    ("./sear record awk 'BEGIN { for (i = 0; i < 1e7; i++) n += i }'", 0, 30),
])
def test_an_ordinary_user_learns_the_share_of_the_kernel(ordinary_user, line, least, most):  # noqa: F811
    said = ordinary_user(line).stderr.splitlines()[-1]
    assert least <= float(re.search(r"([\d.]+)% of CPU time unseen in the kernel", said)[1]) <= most


def test_a_kernel_that_was_not_asked_for_is_not_missed(ordinary_user):  # noqa: F811
    assert "unseen" not in ordinary_user("./sear record -e cpu-clock:u true").stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_may_sample_everything(sear):
    report = sear("doctor")
    if "CAP_PERFMON" not in report or "CAP_IPC_LOCK" not in report:
        pytest.skip("this root lacks capabilities")
    assert all(verdicts(report)[name][0] for name in ("own programs", "kernel time", "whole CPUs", "locked memory"))
    has_counters = "cpu-clock" not in sear.run("record", "true").stderr
    assert verdicts(report)["hardware counters"][0] == has_counters


def test_an_ordinary_user_is_told_the_highest_level_that_would_do(ordinary_user):  # noqa: F811
    found = verdicts(ordinary_user("./sear doctor").stdout)
    assert found["own programs"][0]
    assert "perf_event_paranoid=1" in found["kernel time"][1] and "perf_event_paranoid=0" in found["whole CPUs"][1]


def test_the_advised_limit_on_locked_memory_is_enough(ordinary_user):  # noqa: F811
    works, advice = verdicts(ordinary_user("ulimit -l 64; ./sear doctor").stdout)["locked memory"]
    assert not works
    done = ordinary_user(f"ulimit -l {re.search(r'`ulimit -l` to (.*?),', advice)[1]} && ./sear doctor")
    if not done.stdout or "other profilers" in done.stdout:
        pytest.skip("the hard limit on locked memory is below the advice, or another profiler draws on it")
    assert verdicts(done.stdout)["locked memory"][0]


@pytest.mark.parametrize("action", ["refuse", "kill"])
def test_a_seccomp_filter_is_named(sear, action):
    forbid = build("forbid", PROGRAMS / "forbid_perf_events.c")
    done = subprocess.run([forbid, action, sear.path, "doctor"], capture_output=True, text=True, check=False)
    works, advice = verdicts(done.stdout)["own programs"]
    assert done.returncode == 1 and not works and "seccomp" in advice
