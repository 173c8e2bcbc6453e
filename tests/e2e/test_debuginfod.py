"""Downloads from debuginfod servers, all of them on loopback."""

import http.server
import os
import shutil
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from named_work import build_id_of, build_work, report, split_debug_file
from perfdata import Recording
from support import PROGRAMS, build, need


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Two stripped programs and their debug files, whose common part dwz has moved to a third."""
    need("dwz")
    folder = tmp_path_factory.mktemp("served")
    for name in ("old", "new"):
        build_work(folder / name, name)
    subprocess.run(["dwz", "-m", "common.debug", "-M", "/nowhere/common.debug", "old", "new"], cwd=folder, check=True)
    for name in ("old", "new"):
        split_debug_file(folder / name, folder / f"{name}.debug")
    return folder


@pytest.fixture(scope="module")
def server(served, tmp_path_factory):
    need("debuginfod")
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        url = url_of(placeholder)
    home = tmp_path_factory.mktemp("server")
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "DEBUGINFOD_URLS": "",
                   "LD_PRELOAD": str(build(home / "loopback.so", "-shared", "-fPIC", PROGRAMS / "bind_loopback.c"))}
    process = subprocess.Popen(["debuginfod", "-d", ":memory:", "-p", url.split(":")[2], "-c1", "-F", served],
                               env=environment, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    wanted = [f"{build_id_of(served / name)}/{kind}"
              for name, kind in (("old", "executable"), ("old", "debuginfo"), ("common.debug", "debuginfo"))]
    try:
        for _ in range(300):
            try:
                for path in wanted:
                    opener.open(f"{url}/buildid/{path}").close()
                break
            except urllib.error.URLError:
                time.sleep(0.05)
        else:
            pytest.fail("debuginfod did not start")
        yield url
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def silent():
    """Accepts connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


def connections_to(listener):
    count = 0
    try:
        while True:
            listener.accept()[0].close()
            count += 1
    except BlockingIOError:
        return count


@pytest.fixture
def mock():
    """Answers every request with `body`, or with 404, and lists the requests in `asked`."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            listener.asked.append(self.path)
            self.send_response(200 if listener.body else 404)
            self.send_header("Content-Length", str(len(listener.body)))
            self.end_headers()
            self.wfile.write(listener.body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.body, listener.asked = b"", []
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        yield listener
        listener.shutdown()


@pytest.fixture
def record(sear, served):
    def run(*options, script="./old 20"):
        for name in ("old", "new"):
            shutil.copy(served / name, name)
        done = sear.run("record", "-e", "cpu-clock:u", *options, "--", "sh", "-c", script)
        assert done.returncode == 0, done.stderr
        return done
    return run


def test_analysis_fetches_the_binary_its_debug_file_and_the_dwz_file(sear, record, server, served, monkeypatch):
    record("-N")
    os.remove("old")
    assert not report(sear)[0]
    monkeypatch.setenv("DEBUGINFOD_URLS", server)
    assert report(sear) == ({"old"}, "")
    supplement = f"**/{build_id_of(served / 'common.debug')}/debuginfo"
    assert not any(Path().glob(supplement))
    assert "named_work.c:" in sear("report", "--stdio", "--sort", "srcline")
    assert any(Path().glob(supplement))


def test_only_what_a_view_needs_is_asked_for(sear, record, mock, monkeypatch):
    record(script="./old 20; ./new 20")
    monkeypatch.setenv("DEBUGINFOD_URLS", url_of(mock.socket))
    sear("buildid-list")
    sear("script", "-F", "comm,ip,dso")
    assert not mock.asked
    assert report(sear) == (set(), "")
    assert mock.asked.count(f"/buildid/{build_id_of('old')}/debuginfo") == 1
    assert not any(path.endswith("executable") for path in mock.asked)


def test_download_with_another_build_id_is_refused_and_not_kept(sear, record, mock, served, monkeypatch):
    record()
    monkeypatch.setenv("DEBUGINFOD_URLS", url_of(mock.socket))
    mock.body = (served / "new.debug").read_bytes()
    names, warnings = report(sear)
    assert not names and f"sent for '{Path.cwd()}/old'" in warnings
    mock.body = (served / "old.debug").read_bytes()
    assert report(sear)[0] == {"old"}


def test_server_that_is_down_costs_one_line(sear, record, monkeypatch):
    record(script="./old 20; ./new 20")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEBUGINFOD_URLS", url_of(closed))
        [line] = report(sear)[1].splitlines()
        assert "going on without debuginfod" in line and url_of(closed) in line


def test_the_password_in_a_url_is_not_shown(sear, record, monkeypatch):
    record()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEBUGINFOD_URLS", " ".join([url_of(closed).replace("//", "//me:hunter2@")] * 2))
        warnings = report(sear)[1]
        assert f"{url_of(closed)} {url_of(closed)}" in warnings and "hunter2" not in warnings


@pytest.mark.parametrize("size", [8, 16, 20])
def test_an_id_that_the_recording_padded_is_asked_for_without_its_padding(sear, mock, monkeypatch, size):
    recording, build_id = Recording(), bytes(range(1, size + 1))
    event = recording.event("cycles")
    recording.mmap(7, 0x1000, 0x1000, "/absent")
    recording.sample(event, pid=7, ip=0x1001, time=1)
    recording.build_id("/absent", build_id.ljust(20, b"\0"))
    recording.write()
    monkeypatch.setenv("DEBUGINFOD_URLS", url_of(mock.socket))
    sear.run("report", "--stdio")
    assert {path.split("/")[2] for path in mock.asked} == {build_id.hex()}


def test_silent_server_is_given_up_and_hides_nothing_later(sear, record, silent, server, monkeypatch):
    record(script="./old 20; ./new 20")
    monkeypatch.setenv("DEBUGINFOD_URLS", url_of(silent))
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    monkeypatch.setenv("SEAR_THREADS", "1")
    [line] = report(sear)[1].splitlines()
    assert "too slow" in line
    assert connections_to(silent) == 1
    monkeypatch.setenv("DEBUGINFOD_URLS", server)
    assert report(sear) == ({"old", "new"}, "")


def test_library_that_cannot_be_loaded_is_explained(sear, record, silent, monkeypatch):
    record()
    Path("libdebuginfod.so.1").write_text("")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))
    monkeypatch.setenv("DEBUGINFOD_URLS", url_of(silent))
    assert report(sear)[1].count("install libdebuginfod") == 1


@pytest.mark.parametrize("options", ["", "-g", "--buildid-all", "--debuginfod --no-debuginfod"])
def test_plain_record_makes_no_connection(record, silent, options, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_URLS", url_of(silent))
    done = record(*options.split(), script="./old 20; echo $DEBUGINFOD_URLS")
    assert connections_to(silent) == 0
    assert url_of(silent) in done.stdout


@pytest.mark.parametrize("how", ["system", "option", "config", "config-system"])
def test_record_fills_the_cache_when_told_to(sear, record, server, silent, how, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_URLS", server if "system" in how else url_of(silent))
    if "config" in how:
        Path(".perfconfig").write_text(f"[record]\ndebuginfod = {'system' if 'system' in how else server}\n")
    record(*{"system": ["--debuginfod"], "option": [f"--debuginfod={server}"]}.get(how, []))
    assert connections_to(silent) == 0
    monkeypatch.setenv("DEBUGINFOD_URLS", "")
    assert report(sear) == ({"old"}, "")


@pytest.mark.parametrize("how", ["unasked", "system", "option", "config"])
def test_buildid_cache_downloads_only_when_told_to(sear, served, server, silent, how, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_URLS", server if how == "system" else url_of(silent))
    if how == "config":
        Path(".perfconfig").write_text(f"[buildid-cache]\ndebuginfod = {server}\n")
    options = {"system": ["--debuginfod"], "option": [f"--debuginfod={server}"]}.get(how, [])
    sear("buildid-cache", *options, "-a", shutil.copy(served / "old", "old"))
    assert connections_to(silent) == 0
    cached = [path.read_bytes() for path in Path(".debug").glob("**/old/*/debug")]
    assert cached == ([] if how == "unasked" else [(served / "old.debug").read_bytes()])
