"""Commands, options and help."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT


def test_every_listed_command_has_help_three_ways(sear):
    commands = re.findall(r"^  (\S+) ", sear("help"), re.MULTILINE)
    assert {"record", "report", "script", "flame", "version"} <= set(commands)
    for command in commands:
        text = sear("help", command)
        assert f"Usage: sear {command}" in text
        assert sear(command, "--help") == sear(command, "-h") == text


def test_one_of_perfs_flags_may_be_cut_to_a_prefix(sear):
    assert re.search(r"dwarf: \[ on  \]", sear("version", "--build-option"))
    assert sear("--version") == sear("version")


def test_an_ambiguous_prefix_names_two_readings(sear):
    assert re.search(r"--s is ambiguous: it could be --s\S+ or --s\S+", sear.fails("report", "--s"))


def test_sears_own_flags_are_spelled_in_full(sear):
    assert "Did you mean --folded?" in sear.fails("flame", "--fold")
    assert "--raw-samples" in sear.fails("record", "--raw=1", "--", "true")


@pytest.mark.parametrize("words, advice", [
    (["reprot"], "Did you mean 'report'?"),
    (["help", "flmae"], "Did you mean 'flame'?"),
    (["report", "--stdoi"], "Did you mean --stdio?"),
    (["report", "-stdio"], "Did you mean --stdio?"),
    (["report", "-i"], "--input needs a value"),
    (["report", "--stdio=yes"], "--stdio takes no value"),
    (["c2c"], "perf's 'c2c' command"),
])
def test_a_slip_gets_advice(sear, words, advice):
    assert advice in sear.fails(*words)


@pytest.mark.parametrize("command", ["report", "script", "flame"])
@pytest.mark.parametrize("content", [None, b"", b"\x7fELF" + bytes(200)])
def test_a_missing_empty_or_foreign_file_gets_one_message_that_names_it(sear, command, content):
    if content is not None:
        Path("given.data").write_bytes(content)
    message = sear.fails(command, "-i", "given.data")
    assert message.count("sear: ") == 1
    assert "given.data" in message
    assert not Path("flame.svg").exists()


def test_control_characters_in_an_argument_do_not_reach_the_terminal(sear):
    assert "\033" not in sear.fails("report", "-i", "a\033[2Jb")


def test_the_compatibility_page_lists_the_flags_that_each_command_refuses(sear):
    done = subprocess.run([sys.executable, ROOT / "tools/list-lacking", "--check", sear.path], check=False)
    assert done.returncode == 0, "run tools/list-lacking"
