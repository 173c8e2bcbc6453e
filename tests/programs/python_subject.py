"""Python whose profile is known by construction: `python_subject.py SCENE SECONDS`.

The scenes that switch between functions print the CPU time that each took, by the thread's own clock, as JSON.
"""

import json
import random
import sys
import time
import zlib

TURN_SECONDS = 100e-6
BATCH_SIZE = 400
LEAST_GAP_SECONDS = 3e-6
LEAST_TURN_OF_OTHERS_SECONDS = 300e-6
DATA = memoryview(bytes(range(256)) * 8192)


def spin(rounds):
    x = 0
    for i in range(rounds):
        x = (x + i) % 251


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        spin(5000)


def alpha(rounds):
    spin(rounds)


def beta(rounds):
    spin(rounds)


def gamma(rounds):
    spin(rounds)


def checksum(size):
    zlib.adler32(DATA[:size])


def nap(_):
    time.sleep(TURN_SECONDS)


def amount_for_one_turn(function, trial=20000):
    def cost():
        started = time.thread_time()
        function(trial)
        return time.thread_time() - started
    return int(trial * TURN_SECONDS / min(cost() for _ in range(3)))


def take_turns(seconds, turns):
    spent = {function.__name__: 0 for function, _ in turns}
    choose = random.Random(1).choice
    now = time.thread_time()
    end = now + seconds
    while now < end:
        function, amount = choose(turns)
        function(amount)
        earlier, now = now, time.thread_time()
        spent[function.__name__] += now - earlier
    print(json.dumps(spent))


def switching(seconds):
    rounds = amount_for_one_turn(spin)
    take_turns(seconds, [(alpha, rounds)] * 5 + [(beta, rounds)] * 3 + [(gamma, rounds)] * 2)


def mixed(seconds):
    rounds, size = amount_for_one_turn(spin), amount_for_one_turn(checksum)
    take_turns(seconds, [(alpha, rounds), (beta, rounds), (checksum, size), (nap, 0)])


def descend(depth, function, amount):
    return descend(depth - 1, function, amount) if depth else function(amount)


def batch():
    started = time.perf_counter()
    for _ in range(BATCH_SIZE):
        descend(20, spin, 1000)
    return time.perf_counter() - started


def middle(values):
    return sorted(values)[len(values) // 2]


def fixed_work(rounds):
    """Prints how long a batch took: the median, which another program's bursts hardly move."""
    print(json.dumps({"seconds": middle([batch() for _ in range(int(rounds))])}))


def switched_work(rounds):
    """Switches its own recording off and on, through the pipe named by CONTROL, and prints the ratio of the times."""
    import os

    def batch_after(command):
        print(command, file=control, flush=True)
        batch()
        return batch()
    with open(os.environ["CONTROL"], "w") as control:
        ratios = [batch_after("enable") / batch_after("disable") for _ in range(int(rounds))]
    print(json.dumps({"ratio": middle(ratios)}))


def watch_clock(seconds):
    clock = time.perf_counter
    lost = away = 0
    now = started = clock()
    while now < started + seconds:
        earlier, now = now, clock()
        if now - earlier > LEAST_GAP_SECONDS:
            if now - earlier < LEAST_TURN_OF_OTHERS_SECONDS:
                lost += now - earlier
            else:
                away += now - earlier
    print(json.dumps({"lost": lost / (now - started - away)}))


def gaps(seconds):
    """Prints the share of its time that brief interruptions took, whatever the speed of the processor."""
    descend(20, watch_clock, seconds)


def first(seconds):
    burn(seconds * 0.75)


def second(seconds):
    burn(seconds * 0.25)


def threads(seconds):
    import threading

    def waiter():
        with lock:
            pass
    lock = threading.Lock()
    with lock:
        for _ in range(100):
            threading.Thread(target=waiter).start()
        workers = [threading.Thread(target=work, args=(seconds,)) for work in (first, second)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()


def generators(seconds):
    def producer():
        for _ in range(10):
            first(seconds / 10)
            yield

    def relay():
        yield from producer()
    for _ in relay():
        second(seconds / 10)


def coroutines(seconds):
    import asyncio

    async def step(work):
        work(seconds / 10)
        await asyncio.sleep(0.001)

    async def task(work):
        for _ in range(10):
            await step(work)

    async def both():
        await asyncio.gather(task(first), task(second))
    asyncio.run(both())


def processes(seconds):
    import multiprocessing
    for method, work in (("fork", first), ("spawn", second)):
        child = multiprocessing.get_context(method).Process(target=work, args=(seconds,))
        child.start()
        child.join()


def subprocesses(seconds):
    import subprocess
    for _ in range(5):
        for scene in ("first", "second"):
            subprocess.run([sys.executable, "-S", __file__, scene, str(seconds / 5)], check=True)


def deep(seconds, depth=400):
    """Every level passes through C, so the native stack is deeper than any copy."""
    return list(map(deep, [seconds], [depth - 1])) if depth else burn(seconds)


def arrays(seconds):
    import numpy
    values = numpy.random.default_rng(1).random(100000)
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        numpy.sort(values)


def attended(seconds):
    print("ready", flush=True)
    first(seconds)


if __name__ == "__main__":
    sys.setrecursionlimit(5000)
    globals()[sys.argv[1]](float(sys.argv[2]))
