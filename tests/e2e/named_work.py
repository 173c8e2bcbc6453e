"""Builds of tests/programs/named_work.c, and what a profile says of them."""

import re
import subprocess

from support import PROGRAMS, build, need


def build_work(path, name, *flags):
    """A build that works in the function NAME_work."""
    return build(path, "-O1", "-g", f"-DWORK={name}_work", PROGRAMS / "named_work.c", "-ldl", *flags)


def build_id_of(path):
    need("readelf")
    return re.search(r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", path], text=True))[1]


def split_debug_file(program, debug_file, link=False):
    need("objcopy")
    subprocess.run(["objcopy", "--only-keep-debug", program, debug_file], check=True)
    subprocess.run(["objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_file}"] * link, program], check=True)


def work_names(text):
    return set(re.findall(r"\b(old|new)_work\b", text))


def report(tool, *options):
    """The names of the builds that a report shows, and its warnings."""
    done = tool.run("report", "--stdio", "--sort", "dso,sym", *options)
    assert done.returncode == 0, done.stderr
    assert "%" in done.stdout
    return work_names(done.stdout), done.stderr
