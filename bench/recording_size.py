"""The size of a recording with unwound stacks, beside perf's with its stack copies."""

import re
from collections import Counter

from cost import text_of
from setting import Setting


def print_sizes(setting: Setting) -> None:
    print("\n--call-graph dwarf at 4,000 Hz on stl_mix 400:")
    workload = setting.workload()
    sizes = []
    for tool in (setting.perf, setting.sear):
        file = setting.folder / "size.data"
        text_of([tool, "record", "-q", "-e", "cpu-clock", "-F", "4000", "--call-graph", "dwarf", "-o", file, "--",
                 workload, "400"])
        counts = Counter({name: int(count) for name, count in reversed(
            re.findall(r"(\w+) events: +(\d+)", text_of([setting.perf, "report", "--stats", "-i", file])))})
        sizes.append(file.stat().st_size)
        print(f"  {tool.name:<10} {sizes[-1] / 1e6:8.1f} MB, {counts['SAMPLE']} samples, "
              f"{counts['LOST']} gaps with lost samples")
        file.unlink()
    print(f"  sear's file is {sizes[0] / sizes[1]:.1f} times smaller")
