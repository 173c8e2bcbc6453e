"""How fast one thread makes a flame graph of the text that `perf script` prints."""

import subprocess
from pathlib import Path

import agreement
from cost import best_of, bring_into_page_cache, reading
from setting import Setting
from table import Table, against

TARGET_GIGABYTES = 1
LARGEST_TEXT = 500_000_000
COLUMNS = {"Recording": 9, "Text, MB": 4, "wc -l, s": 5, "sear, s": 5, "GB/s": 13, "MB": 4, "Equal": 0}


def text_by_perf(perf: Path, recording: Path) -> Path:
    """Made on first use. A long one is cut before the first line of a sample."""
    file = recording.with_suffix(".txt")
    if file.exists() and file.stat().st_mtime >= recording.stat().st_mtime:
        return file
    part = recording.with_suffix(".txt.part")
    with subprocess.Popen(reading(recording, perf, "script"), stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as script, part.open("wb") as out:
        size = 0
        for line in script.stdout or ():
            if size >= LARGEST_TEXT and not line.startswith((b"\t", b"\n")):
                script.kill()
                break
            size += out.write(line)
    return part.rename(file)


def print_table(setting: Setting) -> None:
    recordings = setting.recordings()
    table = Table("`flame` of the text of `perf script`, on one thread:", COLUMNS, setting.in_markdown)
    picture = setting.folder / "flame.svg"
    for recording in recordings:
        text = text_by_perf(setting.perf, recording)
        bring_into_page_cache(text)
        limit = best_of(["wc", "-l", text])
        ours = best_of(["env", "SEAR_THREADS=1", *reading(text, setting.sear, "flame", "-o", picture)])
        size = text.stat().st_size
        table.add(recording.stem, f"{size / 1e6:.0f}", f"{limit.seconds:.3f}", f"{ours.seconds:.3f}",
                  against(size / 1e9 / ours.seconds, TARGET_GIGABYTES, digits=2), f"{ours.megabytes:.0f}",
                  agreement.of_folded(setting.sear, text, agreement.leaves_printed_by(["cat", text])))
