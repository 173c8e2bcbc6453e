"""The manual's commands work, its examples have the answers that it gives, and its links lead somewhere.
The page on probes runs in test_temporary_probes.py, and that on a fleet in test_push.py."""

import functools
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from manual import FENCED, PAGES, blocks_to_run, run_blocks, share_of
from support import ROOT, need

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
FASTER = re.compile(r"^(cpu-time .* less|B is faster than A)", re.M)


def run_page(sear, page):
    return run_blocks(sear, blocks_to_run(f"docs/{page}.md"))


def line_of(example, text):
    lines = (ROOT / "examples/slow" / example).read_text().splitlines()
    return f"{example}:{next(number for number, line in enumerate(lines, 1) if text in line)}"


def assert_blames(page, printed, line):
    """The page shows that line, and so does the program."""
    assert line in (ROOT / f"docs/{page}.md").read_text()
    assert share_of(printed, line) > 50


def test_the_readme_s_tour(sear):
    stand_ins = "cc -O2 -g -o program primes.c; ln -s program old; ln -s /bin/true new; ln -s visits.py app.py\n"
    printed = run_blocks(sear, [stand_ins, *blocks_to_run("README.md")])
    assert "is_prime" in printed and FASTER.search(printed) and "own programs" in printed
    assert all(Path("slow", name).stat().st_size for name in ("flame.svg", "profile.html", "profile.pb.gz"))


def test_the_first_profile_finds_the_division(sear):
    need("objdump")
    printed = run_page(sear, "first-profile")
    assert_blames("first-profile", printed, line_of("primes.c", "% divisor"))
    assert "is_prime" in Path("slow/flame.svg").read_text() and FASTER.search(printed)
    assert subprocess.check_output("slow/fixed") == subprocess.check_output("slow/primes")


def test_the_cpp_page_finds_the_copy(sear):
    need("c++")
    printed = run_page(sear, "tasks/cpp")
    assert_blames("tasks/cpp", printed, line_of("shop.cpp", "+= price_of"))
    assert FASTER.search(printed)


def test_the_shared_library_gets_its_names_back(sear):
    need("objcopy")
    before, after = run_page(sear, "tasks/shared-library").split("it is stripped")
    assert share_of(before, "libchecksum.so") > 50 and "fill_table" not in before
    assert share_of(after, "fill_table") > 50


def test_the_python_page_finds_the_search(sear):
    printed = run_page(sear, "tasks/python")
    assert_blames("tasks/python", printed, line_of("visits.py", "in members"))
    assert "if visitor in members" in printed and FASTER.search(printed)


def test_the_waiting_page_finds_the_lock(sear):
    """While one sends, three wait, then two, then one: at least three fifths of the workers' time."""
    waits = re.sub("@.*", "", run_page(sear, "tasks/waiting").split("offcpu-time")[1])
    assert share_of(waits, "pthread_mutex_lock") > 20 and share_of(waits, "send_to_disk") > 5
    assert "[blocked]" in Path("slow/flame.svg").read_text()


def test_the_counters_page_finds_the_fresh_pages(sear):
    printed = run_page(sear, "tasks/counters")
    assert_blames("tasks/counters", printed, line_of("frames.c", "] = 1"))
    assert re.search(r"^page-faults.* less$", printed, re.M)


def test_the_containers_page_names_a_program_that_is_gone(sear):
    need("unshare", "mount")
    if subprocess.run(["unshare", "-Urm", "mount", "-t", "tmpfs", "none", "."], check=False).returncode:
        pytest.skip("this user may not mount in a namespace")
    assert_blames("tasks/containers", run_page(sear, "tasks/containers"), line_of("primes.c", "% divisor"))
    assert not list(Path("slow").rglob("primes"))


def shown_commands(text):
    """The words after each `sear` that starts a command, in blocks of code and between backquotes."""
    lines = [line for _, language, block in FENCED.findall(text) if language in ("", "sh")
             for line in block.splitlines()]
    prose = FENCED.sub("", text)
    lines += re.findall(r"^    \S.*", prose, re.M)
    lines += [span.replace("\n", " ").replace(r"\|", "|") for span in re.findall(r"`([^`]+)`", prose)]
    for line in lines:
        for start in re.finditer(r"(?:^\s*|\$ |[|&;] |sudo |pretend-cpu \w+ )sear (?=\S)", line):
            words = shlex.shlex(line[start.end():], posix=True, punctuation_chars=True)
            words.whitespace_split = True
            command = []
            for word in words:
                if word == "--" or word and not word.strip(words.punctuation_chars):
                    break
                command.append(word)
            yield command


@pytest.fixture(scope="module")
def complaint(sear):
    """Gives what the option parser says to a command line, or "". Nothing is run: operands are taken out, and the line
    ends in --help twice, in case its last option takes the first for a value."""

    @functools.cache
    def takes_value(command, option):
        return "no option --absent" not in sear.run(command, option, "--absent", "--help").stderr

    @functools.cache
    def runs_a_program(command):
        return "COMMAND" in sear("help", command).split("\n\n")[1] and command != "compare"

    def complain(words):
        own = []
        while words and words[0] in ("--no-pager", "--debug", "--buildid-dir"):
            taken = 1 if words[0] == "--no-pager" else 2
            own, words = own + words[:taken], words[taken:]
        command, *rest = words if words and not words[0].isupper() else ["help"]
        options, words = [], iter(rest)
        for word in words:
            if word.startswith("-") and word != "-":
                options += [word, next(words, "1")] if takes_value(command, word) else [word]
            elif sear.run("help", command).returncode or runs_a_program(command):
                break
        done = sear.run(*own, command, *options, "--help", "--help")
        return done.stderr if done.returncode else ""

    return complain


@pytest.mark.parametrize("line, words", [("sear reprot", "reprot"), ("sudo sear record -g -F 9 --frq 9 ./a", "--frq"),
                                         ("a | sear diff old new --stream # b", "--stream"),
                                         ("sear script --max-stack many", "many")])
def test_a_wrong_command_would_be_noticed(complaint, line, words):
    [command] = shown_commands(f"```sh\n{line}\n```\n")
    assert words in complaint(command)


@each_page
def test_every_command_passes_the_option_parser(complaint, page):
    complaints = {" ".join(command): complaint(command) for command in shown_commands(page.read_text())}
    assert not {command: text for command, text in complaints.items() if text}


def test_the_list_of_lacking_commands_is_true(sear):
    listed = re.search(r"sear lacks the commands ([^.]+)", (ROOT / "docs/perf-compatibility.md").read_text())[1]
    for command in re.findall(r"`(\w+)`", listed):
        assert f"does not have perf's '{command}' command" in sear.fails(command, "--help")


def links_of(page):
    prose = re.sub(r"`[^`]*`", "", FENCED.sub("", page.read_text()))
    return [link.partition("#")[::2] for link in re.findall(r"\]\(([^)]+)\)", prose) if "://" not in link]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in links_of(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_index_has_every_page_and_every_command(sear):
    index = ROOT / "docs/index.md"
    listed = {(index.parent / path).resolve() for path, _ in links_of(index)}
    assert set(PAGES) - listed == {ROOT / "README.md", index}
    commands = set(re.findall(r"^  ([a-z-]+)  ", sear("help"), re.M))
    assert "record" in commands and commands - set(re.findall(r"[a-z-]+", index.read_text())) <= {"version"}


@each_page
def test_every_file_of_the_project_that_is_named_exists(page):
    folders = "|".join(folder.name for folder in (ROOT / "src").iterdir())
    pattern = rf"`((?:src|tests|tools|bench|cmake|examples|web|include/sear)/[\w./-]+|(?:{folders})/[\w/]+\.[ch])[` ]"
    named = [path for path in re.findall(pattern, page.read_text()) if not re.search(r"[A-Z]{3}|^tools/perf/", path)]
    assert not [path for path in named if not (ROOT / path).exists() and not (ROOT / "src" / path).exists()]
