"""The start of each line of sear script, which is copied from an earlier line wherever that is possible."""

import os
import random

import pytest

from perfdata import Recording

SECOND = 10**9
PERIODS = [0, 1, 9, 10, 40000, 40000, 40000, 99999999, 10**8, 10**10 - 1, 10**10, 2**64 - 1]
STEPS = [1, 999, 1000, 40000, 40000, 123456789]


def make(sample_type):
    """Threads that share a slot, move between CPUs and change their names, as seconds gain a digit."""
    chance = random.Random(1)
    recording, samples, names, time = Recording(), [], {}, 99950 * SECOND
    events = [recording.event(name, sample_type) for name in ("short", "long" * 5)]
    for _ in range(6000):
        time += chance.choice(STEPS)
        tid, cpu = chance.choice([7, 135, 12345678]), chance.choice([0, 0, 0, 128, 1000])
        if tid not in names or chance.random() < 0.01:
            names[tid] = chance.choice(["a", "fifteen-letters", "b" * 100])
            recording.comm(7, names[tid], tid=tid, time=time)
        event, period, address = chance.choice(events), chance.choice(PERIODS), chance.choice([0x10, 0x123456])
        recording.sample(event, ip=address, pid=7, tid=tid, time=time, cpu=cpu, period=period)
        samples.append((names[tid], tid, cpu, time, period, event.name, address))
    recording.write()
    return samples


@pytest.mark.parametrize("threads", ["1", "5"])
@pytest.mark.parametrize("decimals", [6, 9])
@pytest.mark.parametrize("more", ["", " weight"], ids=["brief", "decoded"])
def test_every_line_has_the_values_of_its_own_sample(sear, more, decimals, threads):
    samples = make("identifier ip tid time cpu period" + more)
    text = sear("script", "-F", "comm,tid,cpu,time,period,event,ip", *["--ns"] * (decimals == 9),
                env={**os.environ, "SEAR_THREADS": threads})
    assert text.splitlines() == [
        f"{name:>16} {tid:7} [{cpu:03}] {time // SECOND:5}.{time % SECOND // 10**(9 - decimals):0{decimals}}: "
        f"{period:10} {event:>20}:  {address:16x}" for name, tid, cpu, time, period, event, address in samples]
