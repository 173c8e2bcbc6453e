"""Pipes and compressed recordings, which a thread reads ahead."""

import os
import subprocess

import pytest

from perfdata import Recording

SAMPLES = 6000
ENVIRONMENT = {"SEAR_THREADS": "3"}


def long_recording():
    """12 MB: longer than the queue, and several rounds."""
    recording = Recording()
    event = recording.event("cycles", "ip tid time period raw")
    for number in range(1, SAMPLES + 1):
        recording.sample(event, ip=1, pid=1, tid=1, time=number, period=number, raw=bytes(2004))
        if number % 100 == 0:
            recording.record("finished_round")
    return recording


@pytest.mark.parametrize("is_compressed", [False, True], ids=["plain", "compressed"])
@pytest.mark.parametrize("form", ["file", "file through a pipe", "pipe"])
def test_every_sample_arrives_once_and_in_order(sear, form, is_compressed):
    recording = long_recording()
    if is_compressed:
        recording.compress()
    path = recording.write(pipe=form == "pipe")
    done = subprocess.run([sear.path, "script", "-F", "period", "-i", path if form == "file" else "-"],
                          input=path.read_bytes(), capture_output=True, check=True, env={**os.environ, **ENVIRONMENT})
    assert list(map(int, done.stdout.split())) == list(range(1, SAMPLES + 1))


def test_a_failure_does_not_wait_for_a_writer_that_is_silent(sear):
    recording = Recording()
    recording.sample(recording.event("cycles"), ip=1, pid=1, tid=1, time=1, period=1)
    with subprocess.Popen([sear.path, "script", "-F", "cpu", "-i", "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE,
                          env={**os.environ, **ENVIRONMENT}) as reader:
        reader.stdin.write(recording.pipe_bytes())
        reader.stdin.flush()
        assert reader.wait(30) != 0
        assert b"do not hold the field 'cpu'" in reader.stderr.read()
