"""As waits.c, in Python."""

import sys
import threading
import time


def compute(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for _ in range(100):
            pass


def doze(seconds):
    time.sleep(seconds)


def contend(seconds, lock=threading.Lock()):
    lock.acquire(blocking=False)
    lock.acquire(timeout=seconds)


def idle():
    threading.Event().wait()


def main():
    length, spent, start = int(sys.argv[1]) / 1e6, [0, 0, 0], time.monotonic_ns()
    threading.Thread(target=idle, daemon=True).start()
    for _ in range(int(sys.argv[2])):
        for index, (activity, share) in enumerate([(compute, 0.3), (doze, 0.5), (contend, 0.2)]):
            before = time.monotonic_ns()
            activity(length * share)
            spent[index] += time.monotonic_ns() - before
    print(*spent, time.monotonic_ns() - start)


main()
