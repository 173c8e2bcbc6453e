"""Completion, in the real shells."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support import PROGRAMS, ROOT, build, need
from terminal import Terminal

SCRIPTS = ROOT / "packaging"
HOSTILE = "evil$(touch${IFS}ran);`touch ran` 'a' \"b\" \\c <d>:e=f! *"
SHELLS = {
    "bash": (["bash", "--norc"], f"source {SCRIPTS}/sear.bash"),
    "zsh": (["zsh", "-f"], "fpath=(functions $fpath); autoload compinit; compinit -u -D"),
    "fish": (["fish", "--no-config"], f"set fish_autosuggestion_enabled 0; source {SCRIPTS}/sear.fish"),
}

# What is typed, with a tab where the key is pressed, and the words that sear then gets.
CASES = [
    ("repo\t--stdio-c\tal\t", ["report", "--stdio-color", "always"]),
    ("--no-page\thelp buildid-l\t", ["--no-pager", "help", "buildid-list"]),
    ("stat -e cs,task-cl\t", ["stat", "-e", "cs,task-clock"]),
    ("record -gecpu-cl\t", ["record", "-gecpu-clock"]),
    ("report --sort=comm,srcf\t", ["report", "--sort=comm,srcfile"]),
    ("script -F sw:comm,+peri\t", ["script", "-F", "sw:comm,+period"]),
    ("report -i my\t", ["report", "-i", "my run.data"]),
    ("report --input=my\t", ["report", "--input=my run.data"]),
    ("report -i at-12:3\t", ["report", "-i", "at-12:30"]),
    ("report -i odd\t\t", ["report", "-i", "odd$(touch ran)/inner"]),
    ("report --symfs fu\tx", ["report", "--symfs", "functions/x"]),
    ("buildid-cache -a x,prog\t", ["buildid-cache", "-a", "x,program"]),
    ("record -F 99 unheard-\tprog\t", ["record", "-F", "99", "unheard-of", "program"]),
    ("annotate lig\t", ["annotate", "light"]),
    ("report -i ~/my\\ run.data --symbols=x,lig\t", ["report", "-i", "HOME/my run.data", "--symbols=x,light"]),
    ("annotate -s 'lig\t", ["annotate", "-s", "light"]),
    ("annotate ev\t", ["annotate", HOSTILE]),
    ("annotate evil\\$\\(tou\t", ["annotate", HOSTILE]),
    ("latency -x program ev\t", ["latency", "-x", "program", HOSTILE]),
    ("probe -x program space::ma\t", ["probe", "-x", "program", "space::main"]),
]


@pytest.fixture(scope="module")
def recorded(sear, tmp_path_factory):
    need("objcopy")
    folder = tmp_path_factory.mktemp("completion")
    program = build(folder / "program", "-O1", PROGRAMS / "two_to_one.c")
    subprocess.run(["objcopy", "--redefine-sym", f"heavy={HOSTILE}", "--redefine-sym", "main=_ZN5space4mainE",
                    "--add-symbol", "evil\033[2J=.text:0,function", program], check=True)
    sear("record", "-qN", "-e", "cpu-clock:u", "-o", folder / "perf.data", "--", program, 30)
    return folder


def write_script(path, text):
    Path(path).write_text(f"#!/bin/sh\n{text}\n")
    Path(path).chmod(0o755)


@pytest.mark.parametrize("shell", SHELLS)
def test_the_shell_completes_each_kind_of_word_and_names_stay_text(sear, recorded, scratch, shell):
    need(shell)
    for folder in ("bin", "functions", "odd$(touch ran)"):
        Path(folder).mkdir()
    for file in ("at-12:30", "odd$(touch ran)/inner"):
        Path(file).touch()
    for link, target in [("functions/_sear", SCRIPTS / "sear.zsh"), ("program", recorded / "program"),
                         ("perf.data", recorded / "perf.data"), ("my run.data", recorded / "perf.data")]:
        Path(link).symlink_to(target)
    write_script("bin/unheard-of", "")
    write_script("bin/sear", f'[ "$1" = --complete ] && exec {sear.path} "$@"\n'
                             'printf "%s\\n" "$@" >words; echo >>count; echo "call $(wc -l <count)."')
    command, setup = SHELLS[shell]
    Path(".local/share/fish/generated_completions").mkdir(parents=True)
    with Terminal(*command, width=200, env={"PATH": f"{scratch}/bin:{os.environ['PATH']}"}) as screen:
        screen.type(f"{setup}; echo set''up\n")
        screen.wait_for("setup")
        for number, (typed, words) in enumerate(CASES, 1):
            screen.type(f"sear {typed}\n")
            screen.wait_for(f"call {number}.")
            assert Path("words").read_text().replace(str(scratch), "HOME").splitlines() == words
    assert not Path("ran").exists()


def candidates(sear, line):
    return [line.split("\t")[0] for line in sear("--complete", line).splitlines()[4:]]


def test_the_options_offered_are_those_of_the_help(sear):
    for command in sear("--list-cmds").split():
        listed = re.findall(r"^  (?:-., |    )--(?:\[no-\])?([\w-]+)", sear("help", command), re.MULTILINE)
        assert set(candidates(sear, f"sear {command} --")) == {f"--{name}" for name in listed}


def test_a_workloads_words_are_not_taken_for_options(sear):
    assert sear("--complete", "sear stat ./program -e ").splitlines()[0] == "files"
    assert sear("--complete", "sear latency f -- ").splitlines()[0] == "programs"


def test_a_recording_that_is_absent_damaged_or_a_pipe_offers_nothing(sear):
    assert not candidates(sear, "sear annotate ")
    Path("perf.data").write_bytes(b"PERFILE2" + bytes(200))
    assert not candidates(sear, "sear annotate ")
    os.mkfifo("pipe")
    assert not candidates(sear, "sear annotate -i pipe ")
