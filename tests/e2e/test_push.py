"""sear push, and sear flame --from. Every expected sum follows from how the pieces were built."""

import base64
import itertools
import os
import random
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from manual import blocks_to_run, run_blocks
from perfdata import Recording, U64
from stores import PASSWORD, ClickHouse, Parca, Pyroscope, Server, free_port
from support import build

CONTEXT_USER = -512
BASE = 0x100000
AWKWARD = [b"it's", b'say"so"', b"back\\slash\\", b"');DROP TABLE sear_stacks_v1--", b"caf\xe9", "größe".encode()]
PIDS = itertools.count(4_300_000 + os.getpid() % 100_000 * 1000)  # above any real one


class Pieces:
    """Recordings of a program whose functions are named by a perf map."""

    def __init__(self, names):
        self.names, self.pid = names, next(PIDS)
        self.map = Path(f"/tmp/perf-{self.pid}.map")
        self.map.write_bytes(b"".join(b"%x 10 %s\n" % (BASE + 16 * i, name) for i, name in enumerate(names)))

    def write(self, path, stacks, host="host", age=60, comm=b"app", events=("cpu-clock",)):
        """Stacks map tuples of function numbers, from the root, to weights. The Nth event weighs N times as much."""
        recording = Recording()
        made = [recording.event(name, "ip tid time id period callchain", type=1, config=2 * i)
                for i, name in enumerate(events)]
        recording.comm(self.pid, comm, id=100)
        recording.mmap(self.pid, BASE, 1 << 24, "//anon", id=100)
        for factor, event in enumerate(made, 1):
            for when, (stack, weight) in enumerate(stacks.items(), 1000):
                chain = [BASE + 16 * number + 8 for number in reversed(stack)]
                recording.sample(event, ip=chain[0], pid=self.pid, tid=self.pid, time=when, id=event.ids[0],
                                 period=weight * factor, callchain=[CONTEXT_USER, *chain])
        recording.feature("hostname", host)
        recording.feature("clock_data", 1, 1, U64(int((time.time() - age) * 1e9)), U64(0))
        recording.write(path)
        root = (comm, b"[truncated]")  # no chain reaches the start of its thread
        return Counter({(*root, *(self.names[number] for number in stack)): weight for stack, weight in stacks.items()})


@pytest.fixture
def pieces_of():
    made = []
    yield lambda names: made.append(Pieces(names)) or made[-1]
    for pieces in made:
        pieces.map.unlink()


@pytest.fixture
def pieces(pieces_of):
    return pieces_of([b"main", b"work", b"rest", *AWKWARD])


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("SEAR_STORE_") or name.lower().endswith("_proxy") or name == "XDG_STATE_HOME":
            monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def clickhouse_server(tmp_path_factory):
    server = ClickHouse(tmp_path_factory.mktemp("clickhouse"))
    yield server
    server.kill()


@pytest.fixture
def clickhouse(clickhouse_server):
    clickhouse_server.query("DROP TABLE IF EXISTS sear_stacks_v1")
    return clickhouse_server


def parse_folded(text):
    return Counter({stack: int(weight) for stack, weight in (line.rsplit(b" ", 1) for line in text.splitlines())})


def fold(sums):
    return Counter({b";".join(name.replace(b";", b":") for name in stack): weight for stack, weight in sums.items()})


def decoded(sums):
    return Counter({tuple(name.decode(errors="replace") for name in stack): weight for stack, weight in sums.items()})


def fleet(sear, url, *options):
    return parse_folded(sear("flame", "--from", url, "--folded", *options, text=False))


def relay_to(clickhouse):
    return lambda request: clickhouse.post(request.path, request.body, dict(request.headers))


def refuse(status, body=b"", **headers):
    return lambda request: (status, body, {name.replace("_", "-"): value for name, value in headers.items()})


def test_a_hundred_hosts_come_back_exactly_though_the_server_is_killed(sear, clickhouse, pieces):
    chance, expected = random.Random(1), Counter()
    for host in range(100):
        stacks = {tuple(chance.choices(range(9), k=chance.randint(1, 4))): chance.randint(1, 10**9) for _ in range(30)}
        expected += pieces.write(f"piece.{host}", stacks, host=f"host{host}")
    files = [f"piece.{host}" for host in range(100)]
    count, lock = itertools.count(1), threading.Lock()

    def pass_on(request):
        """Others' inserts are under way at each kill, and this one's reply is lost."""
        try:
            reply = relay_to(clickhouse)(request)
        except OSError:
            return None
        if next(count) not in (20, 70):
            return reply
        with lock:
            clickhouse.kill()
            clickhouse.start()

    with Server(pass_on) as relay:
        shares = [files[:50], files[50:], files[25:75]]
        pushers = [subprocess.Popen([sear.path, "push", "-q", "--to", "clickhouse", relay.url, "--label", "app=shop",
                                     *share]) for share in shares]
        assert [pusher.wait() for pusher in pushers] == [0, 0, 0]
        assert len(relay.requests) > 150
    assert fleet(sear, clickhouse.url, "--label", "app=shop", "--since", "1h") == fold(expected)
    clickhouse.query("OPTIMIZE TABLE sear_stacks_v1 FINAL")
    assert fleet(sear, clickhouse.url) == fold(expected)
    assert all(Path(name).exists() for name in files)


def test_a_real_recording_comes_back_as_its_own_flame_graph(sear, clickhouse):
    Path("spin.cc").write_text("""volatile long sum;
        __attribute__((noinline)) void spin(int n) { while (n--) sum += n; }
        __attribute__((noinline)) void spin(long n) { while (n--) sum -= n; }
        __attribute__((noinline)) void once(long n) { while (n--) sum ^= n; }
        int main() { spin(30000000); spin(30000000L); once(30000000); }""")
    sear("record", "-g", "-e", "cpu-clock", "--", build("spin", "-g", "-O1", "spin.cc", compiler="g++"))
    os.utime("perf.data", (1, time.time() + 86400))
    sear("push", "--to", "clickhouse", clickhouse.url, "perf.data")
    assert sear("flame", "--from", clickhouse.url, "--folded") == sear("flame", "--folded") != ""
    assert sear("flame", "--from", clickhouse.url, "--title=x", "-o-") == sear("flame", "--title=x", "-o-")
    assert abs(int(clickhouse.query("SELECT toUInt32(time) FROM sear_stacks_v1")) - time.time()) < 600


def test_labels_times_and_events_choose_among_pieces(sear, clickhouse, pieces):
    odd = os.fsdecode(b"a'b\\\"c\n\xff) OR 1=1 --\\")
    new = pieces.write("new", {(0, 1): 3}, host="one", comm=b"a'\\\xfe", events=("cpu-clock", "page-faults"))
    other = pieces.write("other", {(0, 2): 5}, host="two")
    old = pieces.write("old", {(0,): 7}, host="one", age=7200)
    sear("push", "--to", "clickhouse", clickhouse.url, "--label", f"note={odd}", "new")
    sear("push", "--to", "clickhouse", clickhouse.url, "other", "old")
    assert fleet(sear, clickhouse.url) == fold(new + other)
    assert fleet(sear, clickhouse.url, "--label", f"note={odd}") == fold(new)
    assert fleet(sear, clickhouse.url, "--label", "host=one", "--since", "1d") == fold(new + old)
    assert fleet(sear, clickhouse.url, "--since", "1970-01-01", "--until", "1h") == fold(old)
    hour_ago = time.strftime("%FT%T-09:00", time.gmtime(time.time() - 10 * 3600))
    assert fleet(sear, clickhouse.url, "--since", "1970-01-01", "--until", hour_ago) == fold(old)
    assert fleet(sear, clickhouse.url, "--since", f"@{int(time.time()) - 600}", "--label", "host=two") == fold(other)
    assert fleet(sear, clickhouse.url, "-e", "page-faults") == fold(new + new)
    assert fleet(sear, clickhouse.url, "--label", "host=three") == Counter()
    assert "'page-faults'" in sear.fails("flame", "--from", clickhouse.url, "-e", "cycles")


def test_a_piece_counts_once_though_its_names_labels_or_time_have_changed(sear, clickhouse, pieces):
    pieces.write("piece", {(0, 1): 3, (0, 2): 4})
    sear("push", "--to", "clickhouse", clickhouse.url, "piece")
    sear("push", "--to", "clickhouse", clickhouse.url, "--retime", "--label", "second=try", "piece")
    pieces.map.write_text("")
    sear("push", "--to", "clickhouse", clickhouse.url, "piece")
    assert clickhouse.query("SELECT uniqExact(upload) FROM sear_stacks_v1") == "3\n"
    assert fleet(sear, clickhouse.url).total() == 7


def test_a_large_piece_is_invisible_until_all_its_rows_are_stored(sear, clickhouse, pieces_of):
    pieces = pieces_of([b"%d" % number + b"x" * 500 for number in range(30)])
    expected = pieces.write("piece", {(a, b, *range(10)): 1 + a for a in range(30) for b in range(30)})
    small = pieces.write("small", {(0,): 1})
    sear("push", "--to", "clickhouse", clickhouse.url, "small")
    with Server(relay_to(clickhouse)) as relay:
        def cut_short(request):
            clickhouse.post(request.path, request.body[:len(request.body) // 2], {"Content-Encoding": "gzip"})
        relay.faults = [relay.answer, cut_short]
        sear.fails("push", "--to", "clickhouse", relay.url, "--retry-for=0", "--delete", "piece")
        assert fleet(sear, clickhouse.url) == fold(small)
        sear("push", "--to", "clickhouse", relay.url, "--delete", "piece")
    assert fleet(sear, clickhouse.url) == fold(small + expected)
    assert not Path("piece").exists()


def test_a_reader_needs_only_its_password_and_its_database(sear, clickhouse, pieces, monkeypatch):
    clickhouse.query("CREATE DATABASE IF NOT EXISTS team")
    expected = pieces.write("piece", {(0, 1): 3})
    sear("push", "--to", "clickhouse", clickhouse.url, "--tenant", "team", "piece")
    assert "Nothing has been pushed" in sear.fails("flame", "--from", clickhouse.url)
    monkeypatch.setenv("SEAR_STORE_USER", "reader")
    monkeypatch.setenv("SEAR_STORE_PASSWORD", "guess-42")
    assert "guess-42" not in sear.fails("flame", "--from", clickhouse.url, "--tenant", "team", "--retry-for=0")
    Path("secret").write_text(f"user=reader\npassword={PASSWORD}\n")
    assert fleet(sear, clickhouse.url, "--tenant", "team", "--credentials", "secret") == fold(expected)


def test_a_user_who_may_not_write_is_told_at_once(sear, clickhouse, pieces, monkeypatch):
    pieces.write("piece", {(0, 1): 3})
    monkeypatch.setenv("SEAR_STORE_USER", "reader")
    monkeypatch.setenv("SEAR_STORE_PASSWORD", PASSWORD)
    words = sear.fails("push", "--to", "clickhouse", clickhouse.url, "--retry-for=2s", "piece")
    assert "Code: 164" in words and "trying again" not in words
    monkeypatch.setenv("SEAR_STORE_USER", "read:er")
    assert "colon" in sear.fails("push", "--to", "clickhouse", clickhouse.url, "piece")


OUT_OF_MEMORY = b"Code: 241. DB::Exception: Memory limit exceeded. (MEMORY_LIMIT_EXCEEDED)\n"
TAG = b"abcdefghijklmnop"
FRAMED = b"\r\n__exception__\r\n%s\r\n%s%d %s\r\n__exception__\r\n" % (TAG, OUT_OF_MEMORY, len(OUT_OF_MEMORY), TAG)


@pytest.mark.parametrize("failure", [refuse(200, OUT_OF_MEMORY), refuse(200, b"\x01e\x01" + FRAMED),
                                     refuse(200, FRAMED, Content_Length=9999)], ids=["bare", "framed", "hung up"])
def test_an_exception_after_status_200_is_quoted_and_tried_again(sear, clickhouse, pieces, failure):
    expected = pieces.write("piece", {(0, 1): 3})
    with Server(relay_to(clickhouse)) as server:
        server.faults = [failure]
        assert "Code: 241" in sear.fails("push", "--to", "clickhouse", server.url, "--delete", "--retry-for=0", "piece")
        server.faults = [failure]
        assert sear.run("push", "--to", "clickhouse", server.url, "piece").returncode == 0
        server.faults = [server.answer, failure]
        assert parse_folded(sear.run("flame", "--from", server.url, "--folded", text=False).stdout) == fold(expected)


def test_a_function_that_is_named_like_an_exception_is_none(sear, clickhouse, pieces_of):
    expected = pieces_of([OUT_OF_MEMORY.strip()]).write("piece", {(0,): 10})
    sear("push", "--to", "clickhouse", clickhouse.url, "piece")
    assert fleet(sear, clickhouse.url) == fold(expected)


@pytest.mark.parametrize("stacks", [b"\x02nn\x01\x01a", b"\x01n\x01\xff\xff\xff\xff\x0f", b"\x01n\x01\x01a\x01",
                                    b"<html>Sign in</html>"])
def test_a_damaged_reply_draws_nothing(sear, stacks):
    with Server(refuse(200, stacks)) as server:
        server.faults = [refuse(200, b"\x01e\x01" + (1).to_bytes(8, "little") * 2)]
        assert server.url in sear.fails("flame", "--from", server.url)
        assert "does not answer as ClickHouse" in sear.fails("flame", "--from", server.url)
    assert not Path("flame.svg").exists()


@pytest.mark.parametrize("kind", [Pyroscope, Parca])
def test_each_event_arrives_once_with_its_labels(sear, pieces, kind):
    expected = pieces.write("piece", {(0, 1): 3, (0, 3, 4, 5, 6, 7, 8): 5}, events=("cpu-clock", "page-faults:u"))
    with kind() as store:
        command = [sear.path, "push", "--to", kind.__name__.lower(), store.url, "--label", 'note=a"b\\\n', "piece"]
        assert [pusher.wait() for pusher in [subprocess.Popen(command) for _ in range(3)]] == [0, 0, 0]
    assert len(store.requests) == 2
    assert store.sums() == decoded(expected) and store.sums("page_faults_u") == decoded(expected + expected)
    labels, profile = store.stored[0]
    assert (labels["host"], labels["note"], profile.types[-1]) == ("host", 'a"b\\\n', ("cpu", "nanoseconds"))


def test_a_piece_is_split_and_paced_for_pyroscope(sear, pieces_of):
    pieces = pieces_of([b"f%d" % number for number in range(127)] + [b"%d" % n + b"x" * 900 for n in range(3000)])
    stacks = {(a, b): a + 1 for a in range(127) for b in range(127)} | {(n,): 1 for n in range(127, 3127)}
    expected = pieces.write("piece", stacks)
    pieces.write("deep", {(1,) * 1500: 9}, age=30)
    with Pyroscope() as store:
        sear("push", "--to", "pyroscope", store.url, "--tenant", "team", "piece", "deep")
    assert store.sums() == decoded(expected) + Counter({("app", "[truncated]", *["f1"] * 998): 9})
    assert {request.headers["X-Scope-OrgID"] for request in store.requests} == {"team"}


def test_an_old_piece_reaches_pyroscope_only_with_a_new_time(sear, pieces):
    expected = pieces.write("piece", {(0, 1): 3}, age=4000)
    with Pyroscope() as store:
        assert "--retime" in sear.fails("push", "--to", "pyroscope", store.url, "--delete", "piece")
        assert "30 labels" in sear.fails("push", "--to", "pyroscope", store.url, "--retime", "piece",
                                         *(f"--label=l{number}=x" for number in range(28)))
        assert not store.requests
        store.faults = [store.lose_reply]
        sear.fails("push", "--to", "pyroscope", store.url, "--retime", "--retry-for=0", "piece")
        store.faults = [store.lose_reply]
        sear("push", "--to", "pyroscope", store.url, "--retime", "piece")
    assert len(store.requests) == 3 and len({request.body for request in store.requests}) == 1
    assert store.sums() == decoded(expected)


def test_parca_does_not_get_again_what_it_may_have(sear, pieces):
    expected = pieces.write("piece", {(0, 1): 3})
    with Parca() as store:
        store.faults = [refuse(503), store.lose_reply]
        for _ in range(2):
            assert "--again" in sear.fails("push", "--to", "parca", store.url, "--delete", "piece")
        assert store.sums() == decoded(expected)
        sear("push", "--to", "parca", store.url, "--again", "piece")
        assert store.sums() == decoded(expected + expected)


def test_a_server_that_is_busy_is_waited_for_and_one_that_is_silent_is_not(sear, pieces):
    pieces.write("piece", {(0,): 1})
    with Server(refuse(200)) as server:
        server.faults = [refuse(429, Retry_After=1), lambda request: time.sleep(1.5)]
        sear("push", "--to", "clickhouse", server.url, "--request-timeout=1s", "piece")
        assert len(server.requests) == 3 and server.requests[1].time - server.requests[0].time >= 1
        server.faults = [refuse(429, Retry_After=3600)]
        assert "429" in sear.fails("push", "--to", "clickhouse", server.url, "piece")


@pytest.mark.parametrize("store", ["clickhouse", "pyroscope", "parca"])
def test_a_piece_stays_until_it_is_accepted(sear, pieces, store):
    pieces.write("piece", {(0,): 1})
    sear.fails("push", "--to", store, f"http://127.0.0.1:{free_port()}", "--retry-for=0", "--delete", "piece")
    with Server(refuse(200, b"" if store == "clickhouse" else b"{}")) as server:
        server.faults = [refuse(400, b"no\x1b[31m"), refuse(200, b"<html>Sign in</html>")]
        assert "400: no?[31m" in sear.fails("push", "--to", store, server.url, "--delete", "piece")
        assert "does not answer as" in sear.fails("push", "--to", store, server.url, "--delete", "piece")
        sear("push", "--to", store, server.url, "--delete", "piece")
    assert not Path("piece").exists()


def test_a_piece_that_is_still_being_written_is_not_pushed(sear, pieces):
    expected = pieces.write("whole", {(0,): 1})
    data = Path("whole").read_bytes()
    Path("growing").write_bytes(data[:72] + bytes(32) + data[104:])
    with Parca() as store:
        assert "still being written" in sear.fails("push", "--to", "parca", store.url, "--delete", "growing", "whole")
    assert store.sums() == decoded(expected) and Path("growing").exists()


def test_credentials_go_only_to_the_named_server_and_are_never_shown(sear, pieces, monkeypatch):
    pieces.write("piece", {(0,): 1})
    monkeypatch.setenv("SEAR_STORE_USER", "me")
    monkeypatch.setenv("SEAR_STORE_PASSWORD", PASSWORD)
    encoded = base64.b64encode(f"me:{PASSWORD}".encode()).decode()
    with Server() as server, Server() as elsewhere:
        server.faults = [refuse(307, Location=elsewhere.url), refuse(401, f"not {PASSWORD} or {encoded}".encode())]
        assert "redirect" in sear.fails("push", "--to", "parca", server.url, "piece")
        message = sear.fails("push", "--to", "parca", server.url, "piece")
        assert "401" in message and PASSWORD not in message and encoded not in message
        Path("secret").write_text("token=abc.def \r\n \t\n")
        sear("push", "--to", "parca", server.url, "--credentials", "secret", "piece")
    assert [request.headers["Authorization"] for request in server.requests[1:]] == [f"Basic {encoded}",
                                                                                     "Bearer abc.def"]
    assert not elsewhere.requests


@pytest.mark.parametrize("form", ["http://me:hunter2@{}", "http://{}/?password=hunter2", "me:hunter2@{}"])
def test_a_url_with_a_password_is_refused_and_not_repeated(sear, pieces, form):
    pieces.write("piece", {(0,): 1})
    with Server() as server:
        url = form.format(server.url.removeprefix("http://"))
        assert "hunter2" not in sear.fails("push", "--to", "parca", url, "piece")
        assert "hunter2" not in sear.fails("push", "--to", url, "piece")
        assert "hunter2" not in sear.fails("flame", "--from", url)
    assert not server.requests


def test_options_that_cannot_apply_are_refused(sear):
    with Server() as server:
        assert "URL" in sear.fails("push", "--to", "parca", "perf.data")
        assert "--from" in sear.fails("flame", "--since", "1h")
        assert "filter" in sear.fails("flame", "--from", server.url, "--comms", "app")
        assert "not a time" in sear.fails("flame", "--from", server.url, "--since", "soon")
        assert "label" in sear.fails("push", "--to", "parca", server.url, "--label", "a-b=c", "perf.data")
    assert not server.requests


def test_the_manual_s_page_on_a_fleet_sums_its_pieces(sear, clickhouse):
    printed = run_blocks(sear, blocks_to_run("docs/tasks/fleet.md"), STORE=clickhouse.url)
    stacks = parse_folded(b"\n".join(line for line in printed.encode().splitlines() if b";" in line))
    assert stacks.most_common(1)[0][0].endswith(b";main;is_prime") and not list(Path("slow/pieces").iterdir())
