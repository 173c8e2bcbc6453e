"""Servers for `sear push` to talk to, all on loopback: a real ClickHouse, and stand-ins for Pyroscope and Parca."""

import base64
import gzip
import http.client
import itertools
import json
import re
import shutil
import socket
import subprocess
import threading
import time
import uuid
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

PASSWORD = "s3cr'et pass"
CONFIG = """<yandex>
<logger><level>error</level><log>{folder}/log</log></logger>
<listen_host>127.0.0.1</listen_host><http_port>{port}</http_port>
<path>{folder}/data/</path><tmp_path>{folder}/data/tmp/</tmp_path>
<users_config>{folder}/users.xml</users_config><default_profile>default</default_profile>
<mark_cache_size>5368709120</mark_cache_size><timezone>UTC</timezone>
</yandex>"""
USER = """<{name}><password>{password}</password><networks><ip>127.0.0.1</ip></networks>
<profile>{profile}</profile><quota>default</quota></{name}>"""
USERS = f"""<yandex>
<profiles><default/><reader><readonly>1</readonly></reader></profiles><quotas><default/></quotas>
<users>{USER.format(name="default", password="", profile="default")}
{USER.format(name="reader", password=PASSWORD, profile="reader")}</users>
</yandex>"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class ClickHouse:
    def __init__(self, folder):
        self.program = shutil.which("clickhouse-server") or shutil.which("clickhouse-server", path="/usr/sbin")
        if not self.program:
            pytest.skip("clickhouse-server is not installed")
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        (folder / "config.xml").write_text(CONFIG.format(folder=folder, port=self.port))
        (folder / "users.xml").write_text(USERS)
        self.start()

    def start(self):
        self.process = subprocess.Popen([self.program, f"--config-file={self.folder}/config.xml"], cwd=self.folder,
                                        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            try:
                return self.query("SELECT 1")
            except OSError:
                time.sleep(0.05)
        raise AssertionError(f"clickhouse-server did not start; see {self.folder}/log")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def post(self, path, body, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request("POST", path, body, headers or {})
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def query(self, sql):
        status, text = self.post("/", sql.encode())
        assert status == 200, text
        return text.decode()


class Server(ThreadingHTTPServer):
    """Gives each POST to `answer`, which returns (status, body[, headers]), or None to hang up.
    Each of the `faults` stands in for `answer` once."""

    def __init__(self, answer=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.faults = [], []
        self.answer = answer or self.take

    def take(self, request):
        return 200, b"{}"

    def lose_reply(self, request):
        self.answer(request)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        self.body, self.time = self.rfile.read(int(self.headers["Content-Length"])), time.monotonic()
        server.requests.append(self)
        reply = (server.faults.pop(0) if server.faults else server.answer)(self)
        if reply:
            self.send_response(reply[0])
            for name, value in {"Content-Length": len(reply[1]), **dict(*reply[2:])}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(reply[1])

    def log_message(self, *_):
        pass


def varints(data):
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield value
            value = shift = 0


def message(data):
    """The fields of a protocol buffer, each a list of numbers or of bytes."""
    fields, stream = defaultdict(list), iter(data)
    for key in varints(stream):
        value = next(varints(stream))
        fields[key >> 3].append(bytes(itertools.islice(stream, value)) if key & 7 == 2 else value)
    return fields


def numbers(field):
    return [number for item in field for number in (varints(item) if isinstance(item, bytes) else [item])]


class Profile:
    """Read as profile.proto describes it. Stacks start at the root."""

    def __init__(self, packed):
        plain = gzip.decompress(packed)
        top = message(plain)
        strings = [string.decode() for string in top[6]]
        names = {function[1][0]: strings[function[2][0]] for function in map(message, top[5])}
        places = {place[1][0]: [names[message(line)[1][0]] for line in place[4]] for place in map(message, top[4])}
        self.size, self.time, self.duration = len(plain), sum(top[9]), sum(top[10])
        self.types = [(strings[kind[1][0]], strings[kind[2][0]]) for kind in map(message, top[1])]
        self.has_period_type = bool(top[11])
        self.samples = [(tuple(name for place in numbers(sample[1]) for name in places[place])[::-1],
                         numbers(sample[2])[-1]) for sample in map(message, top[2])]


class ProfileStore(Server):
    """`stored` holds (labels, profile). A broken rule is a refusal, and is kept in `complaints`."""

    def __init__(self):
        super().__init__()
        self.stored, self.complaints = [], []

    def take(self, request):
        try:
            assert request.path == self.PATH and request.headers["Content-Type"] == "application/json"
            for series in json.loads(request.body)["series"]:
                pairs = self.label_pairs(series)
                labels = {pair["name"]: pair["value"] for pair in pairs}
                assert len(labels) == len(pairs)
                assert all(re.fullmatch(r"[a-zA-Z_]\w*", name) for name in [*labels, labels["__name__"]])
                for sample in series["samples"]:
                    profile = Profile(base64.b64decode(sample["rawProfile"], validate=True))
                    assert profile.has_period_type and not any(":" in kind for kind, _ in profile.types)
                    self.store(request, labels, sample, profile)
        except AssertionError as complaint:
            self.complaints.append(complaint)
            return 400, json.dumps({"code": "invalid_argument", "message": str(complaint)}).encode()
        return 200, b"{}"

    def sums(self, name="process_cpu"):
        total = Counter()
        for labels, profile in self.stored:
            for stack, weight in profile.samples if labels["__name__"] == name else []:
                total[stack] += weight
        return total


class Pyroscope(ProfileStore):
    PATH = "/push.v1.PusherService/Push"
    BURST, RATE = 2 << 20, 4 << 20
    tokens, filled_at = BURST, 0.0

    def label_pairs(self, series):
        return series["labels"]

    def store(self, request, labels, sample, profile):
        uuid.UUID(sample["ID"])
        assert "service_name" in labels and len(labels) <= 30, "labels"
        assert all(len(value.encode()) <= 2048 for value in labels.values()), "label length"
        assert profile.size <= 4 << 20 and len(profile.samples) <= 16000, "size"
        assert all(len(stack) <= 1000 for stack, _ in profile.samples), "depth"
        assert -600 < time.time() - profile.time / 1e9 < 3600, "age"
        self.tokens = min(self.BURST, self.tokens + (request.time - self.filled_at) * self.RATE) - profile.size
        self.filled_at = request.time
        assert self.tokens >= 0, "rate"
        if not any(labels == other and profile.time // 10**6 == old.time // 10**6 for other, old in self.stored):
            self.stored.append((labels, profile))


class Parca(ProfileStore):
    PATH = "/api/profiles/writeraw"

    def label_pairs(self, series):
        return series["labels"]["labels"]

    def store(self, request, labels, sample, profile):
        assert len(request.body) <= 64 << 20 and profile.duration
        self.stored.append((labels, profile))
