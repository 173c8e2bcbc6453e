"""Running sear, perf and compilers from a test."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
GUEST_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))

# The two frames at the root of a thread. Only libc's debug symbols name them.
THREAD_START = r"(\w*clone3?;start_thread|\[(libc|unknown)[^;]*;\[(libc|unknown)[^;]*)"


class Tool:
    """A program under test. Calling it asserts the exit status and returns its standard output."""

    def __init__(self, path):
        self.path = path

    def run(self, *args, **options):
        """The finished process, whatever its status."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        if options.setdefault("text", True):
            options.setdefault("errors", "replace")
        options.setdefault("timeout", 120)
        return subprocess.run([self.path, *map(str, args)], capture_output=True, check=False, **options)

    def __call__(self, *args, **options):
        done = self.run(*args, **options)
        assert done.returncode == 0, f"{self.path.name} {args} exited {done.returncode}: {done.stderr}"
        return done.stdout

    def fails(self, *args, **options):
        """Asserts a clean refusal, not a crash, and returns its message."""
        done = self.run(*args, **options)
        assert 0 < done.returncode < 128, f"{self.path.name} {args} exited {done.returncode}: {done.stderr}"
        return done.stderr


def need(*programs):
    """Skips the test unless all these programs are installed."""
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def need_guest(arch="x86_64"):
    """Skips the test unless a virtual machine can be booted, and returns the environment that tools/guest needs."""
    if os.environ.get("SEAR_GUESTS") == "no":
        pytest.skip("SEAR_GUESTS=no turns off the tests in virtual machines")
    need("qemu-system-aarch64" if arch == "arm64" else "qemu-system-x86_64", "cpio")
    if not (GUEST_CACHE / "sear-guest" / arch).is_dir():
        pytest.skip(f"there is no {arch} guest; `tools/guest --arch {arch} -- true` fetches one")
    return {**os.environ, "XDG_CACHE_HOME": str(GUEST_CACHE)}


def run_in_guest(arch, options, script, folder="."):
    """Runs a shell script in a virtual machine. One that hangs or crashes before the script ends is booted again."""
    command = [ROOT / "tools/guest", "--arch", arch, "--timeout", "200", *options, "--", "bash", "-c", script]
    done = subprocess.run(command, cwd=folder, env=need_guest(arch), check=False)
    if done.returncode in (124, 125):
        done = subprocess.run(command, cwd=folder, env=need_guest(arch), check=False)
    done.check_returncode()


def build(output, *args, compiler="gcc"):
    """Compiles to `output`, and returns its absolute path."""
    need(compiler)
    subprocess.run([compiler, "-o", output, *map(str, args)], check=True)
    return Path(output).resolve()


def build_sear_for_arm64(sear):
    """Cross-compiles beside the build under test. Returns the program, and the guest's root to compile against."""
    need("aarch64-linux-gnu-gcc", "cmake")
    environment = need_guest("arm64")
    folder = sear.path.parent / "arm64"
    alone = ["flock", f"{folder}.lock"]
    subprocess.run([*alone, "cmake", "-S", ROOT, "-B", folder, "--toolchain", ROOT / "cmake/arm64.cmake",
                    "-DCMAKE_BUILD_TYPE=None"], check=True, env=environment)
    subprocess.run([*alone, "cmake", "--build", folder, "--target", "sear", "libsear",
                    "--parallel", str(os.cpu_count())], check=True, env=environment)
    return folder / "sear", Tool(ROOT / "tools/guest")("--sysroot", env=environment).strip()
