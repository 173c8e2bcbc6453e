"""Makes a long recording of a short one: its records over and over, each time later."""

import struct
from pathlib import Path

FORK, EXIT, SAMPLE, FIRST_TOOL_RECORD = 7, 4, 9, 64
IP_TID_TIME, AFTER_TIME_IN_TRAILER, IDENTIFIER = 0x7, 0x40 | 0x80 | 0x200, 0x10000
SAMPLE_TYPE_IN_ATTRIBUTE, DATA_SIZE_IN_HEADER, FEATURES_IN_HEADER = 24, 48, 72


def places_of_times(words: memoryview, sample_type: int) -> list[int]:
    """The index of each 64-bit word that is a time."""
    if sample_type & (IP_TID_TIME | IDENTIFIER) != IP_TID_TIME:
        raise ValueError("the samples must start with the address, the thread and the time")
    from_end = 1 + (sample_type & AFTER_TIME_IN_TRAILER).bit_count()
    places, start = [], 0
    while start < len(words):
        kind, end = words[start] & 0xffffffff, start + (words[start] >> 48) // 8
        if kind in (SAMPLE, FORK, EXIT):
            places.append(start + 3)
        if kind != SAMPLE and kind < FIRST_TOOL_RECORD:
            places.append(end - from_end)
        start = end
    return places


def lengthen(source: Path, target: Path, times: int) -> None:
    """The source is a recording of one event by perf, in this machine's byte order."""
    whole = memoryview(bytearray(source.read_bytes()))
    attributes, _, start, size = struct.unpack_from("4Q", whole, 24)
    sample_type, = struct.unpack_from("Q", whole, attributes + SAMPLE_TYPE_IN_ATTRIBUTE)
    data = whole[start:start + size]
    words = data.cast("Q")
    places = places_of_times(words, sample_type)
    moments = [words[place] for place in places if words[place]]
    span = max(moments) - min(moments) + 1

    struct.pack_into("Q", whole, DATA_SIZE_IN_HEADER, times * size)
    sections = whole[start + size:]
    for section in range(int.from_bytes(whole[FEATURES_IN_HEADER:FEATURES_IN_HEADER + 32], "little").bit_count()):
        offset, = struct.unpack_from("Q", sections, 16 * section)
        struct.pack_into("Q", sections, 16 * section, offset + (times - 1) * size)
    with target.open("wb") as file:
        file.write(whole[:start])
        for _ in range(times):
            file.write(data)
            for place in places:
                words[place] += span if words[place] else 0
        file.write(sections)
