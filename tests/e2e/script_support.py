"""What the tests of sear script on built recordings share."""

import difflib

from perfdata import Recording


def started(fields="", order="<", arch="x86_64", **attr):
    """A recording of the thread 7, and its event."""
    recording = Recording(order)
    event = recording.event("event", f"ip tid time period cpu id {fields}", **attr)
    recording.feature("arch", arch)
    recording.feature("nrcpus", 4, 4)
    recording.comm(7, "worker", time=1)
    recording.mmap(7, 0x1000, 0x1000, "/absent/worker", offset=0x5000, time=2)
    return recording, event


def agreed(sear, perf, recording, flags="", pipe=False):
    """What both print for a recording."""
    arguments = ["script", "-i", recording.write(pipe=pipe), *flags.split()]
    expected, printed = perf(*arguments), sear(*arguments)
    assert printed == expected, "".join(difflib.unified_diff(expected.splitlines(True), printed.splitlines(True)))
    return expected
