"""A long text is read in blocks on several cores, which no result may show."""

import gzip
import os
import random
import subprocess
from collections import Counter
from pathlib import Path

import pytest

STRAY = "a stray message"


def script_text():
    """Lines of every length, one of them longer than two blocks. Gives them with the stacks that they hold."""
    chance, lines, stacks = random.Random(1), [], Counter()
    for number in range(4000):
        comm = chance.choice(["first", "second1", "second2"])
        names = [f"f{chance.randrange(4)}" + "x" * chance.choice([0, 300]) for _ in range(chance.randrange(1, 5))]
        if number == 2000:
            names[0] = "long" * 80000
        lines.append(f"{comm} 7 {number}.000000: {number + 1:10} cycles: ")
        lines += [f"\t{chance.randrange(2**40):16x} {name}+0x{chance.randrange(99):x} (/bin/a)" for name in names]
        lines += [""] + [STRAY] * (number == 3000)
        stacks[";".join([comm, *reversed(names)])] += number + 1
    return lines, stacks


def folded(text):
    return Counter({stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in text.splitlines())})


@pytest.mark.parametrize("threads", ["1", "5"])
@pytest.mark.parametrize("form", ["file", "pipe", "gzip", "carriage returns"])
def test_stacks_and_line_numbers_do_not_depend_on_the_blocks(sear, form, threads):
    lines, stacks = script_text()
    data = ("\r" if form == "carriage returns" else "\n").join(lines[:-1]).encode()
    Path("text").write_bytes(gzip.compress(data, 1) if form == "gzip" else data)
    result = subprocess.run([sear.path, "flame", "--folded", "-i", "-" if form == "pipe" else "text"], input=data,
                            capture_output=True, check=True, env={**os.environ, "SEAR_THREADS": threads})
    assert folded(result.stdout.decode()) == stacks
    assert f"skipped line {lines.index(STRAY) + 1}:" in result.stderr.decode()


def test_samples_without_a_chain_that_differ_only_in_digits_stay_apart(sear):
    chance, lines, stacks = random.Random(1), [], Counter()
    for number in range(3000):
        comm, name, period = f"w{chance.randrange(3)}", f"f{chance.randrange(3)}", chance.randrange(1, 200)
        lines.append(f"{comm:>16} 7 {number:5}.000000: {period:10} cycles:  {0x1000:16x} {name}+0x1 (/bin/a)\n")
        stacks[f"{comm};{name}"] += period
    Path("text").write_text("".join(lines))
    assert folded(sear("flame", "--folded", "-i", "text")) == stacks


def test_folded_lines_that_share_only_part_of_a_name_stay_apart(sear):
    Path("text").write_text("a;b;c 1\na;b;cd 2\na;b 4\na;b; 8\na;bc;d 16\na;;d 32\na;b;c 64\nab 128\n")
    assert folded(sear("flame", "--folded", "-i", "text")) == {
        "a;b;c": 65, "a;b;cd": 2, "a;b": 12, "a;bc;d": 16, "a;[unknown];d": 32, "ab": 128}


@pytest.mark.parametrize("start", ["", "a;b 1\n" * 300], ids=["script", "folded"])
def test_an_endless_text_without_stacks_is_refused(sear, start):
    with subprocess.Popen(["sh", "-c", 'printf %s "$0"; exec yes "$1"', start, "no stack " * 100],
                          stdout=subprocess.PIPE) as writer:
        assert "are not stacks" in sear.fails("flame", "--folded", "-i", "-", stdin=writer.stdout)
        writer.kill()
