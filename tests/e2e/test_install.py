"""What is installed and packaged works by itself."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import PROGRAMS, ROOT, Tool, build, need

NOBODY = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]


@pytest.fixture(scope="module")
def built(sear):
    need("cmake")
    if not (sear.path.parent / "cmake_install.cmake").exists():
        pytest.skip("the program under test is not in its build folder")
    return sear.path.parent


@pytest.fixture
def public():
    """A folder that any user may use, which pytest's own are not."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        yield Path(folder)


def make(target, built, stage):
    """`-o installable` takes the build as it is."""
    Tool(Path("make"))("-C", ROOT, "-o", "installable", target, f"BUILD={built}",
                       "PREFIX=/opt/my tools", f"DESTDIR={stage}")


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def assert_draws_by_itself(installed, folder):
    """Root hides the checkout, and becomes an ordinary user."""
    build(folder / "program", "-O1", PROGRAMS / "two_to_one.c")
    command = ["sh", "-c", '"$0" flame -- ./program 20 && "$0" flame -o page.html ./program', installed]
    if os.geteuid() == 0:
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            pytest.skip("perf_event_paranoid lets no ordinary user sample")
        command = [*NOBODY, *command]
        if subprocess.run(["unshare", "--mount", "true"], check=False).returncode == 0:
            command = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', ROOT, *command]
    subprocess.run(command, cwd=folder, env={**os.environ, "HOME": str(folder)}, check=True, timeout=120)
    assert "heavy" in (folder / "flame.svg").read_text()
    assert (ROOT / "web/viewer.css").read_text() in (folder / "page.html").read_text()


def test_an_installation_works_by_itself_and_uninstalling_removes_only_that(sear, built, public):
    prefix = public / "stage/opt/my tools"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/perf").write_text("somebody's perf")
    make("install", built, public / "stage")
    pages = {f"share/man/man1/sear-{command}.1" for command in sear("--list-cmds").split()}
    assert files_under(prefix) >= pages | {
        "share/man/man1/sear.1", "share/doc/sear/README.md", "share/doc/sear/docs/install.md",
        "share/bash-completion/completions/sear", "share/zsh/site-functions/_sear",
        "share/fish/vendor_completions.d/sear.fish", "include/sear/sear.h"}
    assert_draws_by_itself(prefix / "bin/sear", public)
    make("uninstall", built, public / "stage")
    assert files_under(public / "stage") == {"opt/my tools/bin/perf"} and not list(prefix.rglob("sear"))
    assert (prefix / "bin/perf").read_text() == "somebody's perf"


def test_the_package_depends_on_each_library_and_works_by_itself(built, public):
    need("dpkg-shlibdeps", "dpkg-deb")
    uncompressed = {**os.environ, "DPKG_DEB_COMPRESSOR_TYPE": "none"}
    package = Tool(ROOT / "packaging/deb")(built, public, env=uncompressed).strip()
    dpkg_deb = Tool(Path("dpkg-deb"))
    dpkg_deb("--extract", package, public / "root")
    assert set(re.findall(r"^\S+ (\S+)", dpkg_deb("--contents", package), re.MULTILINE)) == {"root/root"}
    assert {"usr/share/man/man1/sear.1.gz", "usr/share/zsh/vendor-completions/_sear"} <= files_under(public / "root")
    assert os.listdir(public / "root/usr/bin") == ["sear"]

    related = re.findall(r"(?:: |, )([\w.+-]+)", dpkg_deb("--field", package, "Depends", "Recommends", "Suggests"))
    program = public / "root/usr/bin/sear"
    linked_or_loaded = re.findall(rb"\0lib(\w+)\.so\.(\d+)(?=\0)",
                                  program.read_bytes())
    assert len(linked_or_loaded) > 5
    for name, version in linked_or_loaded:
        wanted = "libc6" if name == b"m" else f"lib{name.decode()}"
        assert any(package.startswith(wanted) for package in related), f"lib{name}.so.{version}"
    assert_draws_by_itself(program, public)


@pytest.fixture
def pages(sear):
    sear("help", "--write-manual", "man")
    return sorted(Path("man").iterdir())


@pytest.mark.parametrize("checker", ["groff -man -ww -z", "mandoc -T lint -W style"])
def test_the_manual_pages_are_clean(pages, checker):
    name, *options = checker.split()
    need(name)
    done = Tool(Path(name)).run(*options, *pages)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_manual_page_says_all_that_the_help_does(sear, pages):
    need("mandoc")
    for page in pages:
        shown = re.sub(r".\x08", "", Tool(Path("mandoc"))("-T", "utf8", page))
        words = set(sear("help", page.stem.removeprefix("sear-")).partition("\n")[2].split())
        assert words - set(shown.split()) <= {"Usage:", "Options:", "perf's", "refuses:"}
