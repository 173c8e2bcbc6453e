"""The real program on a terminal: a private tmux server types for the test, and says what is on the screen."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
import unicodedata
from pathlib import Path
from xml.sax.saxutils import escape

from support import need

PATIENCE_SECONDS = 30
STYLE_CODE = re.compile(r"\x1b\[([0-9;]*)m")


class Terminal:
    """`with Terminal(sear.path, "report") as screen:` runs a command in the current folder, in a UTF-8 locale.

    A shell outlives the command, and prints "exited with STATUS" when it ends."""

    def __init__(self, *command, width=80, height=24, env=None):
        need("tmux")
        self.folder = Path(tempfile.mkdtemp(prefix="sear-tmux-"))
        variables = {"TERM": "tmux-256color", "LC_ALL": "C.UTF-8", "NO_COLOR": "", **(env or {})}
        words = ["env", *(f"{name}={value}" for name, value in variables.items()), *map(str, command)]
        script = self.folder / "script"
        script.write_text(f"sh -c 'echo $$ >{self.folder}/pid; exec \"$@\"' sh {shlex.join(words)}\n"
                          'echo "exited with $?"\nread -r line\n')
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", width, "-y", height, "-c", Path.cwd(), "sh", script,
                  ";", "set", "status", "off", ";", "resize-window", "-x", width, "-y", height)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.tmux("kill-server")
        shutil.rmtree(self.folder)

    def tmux(self, *args):
        return subprocess.run(["tmux", "-u", "-S", self.folder / "socket", *map(str, args)], check=True,
                              stdout=subprocess.PIPE, encoding="utf-8", errors="replace", timeout=PATIENCE_SECONDS,
                              env={**os.environ, "LC_ALL": "C.UTF-8"}).stdout

    @property
    def pid(self):
        """Of the command, once it has shown something."""
        return int((self.folder / "pid").read_text())

    def ask(self, variable):
        """One of tmux's facts about the pane, such as alternate_on or cursor_flag."""
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def press(self, *keys):
        """Keys by tmux's names: "a", "Enter", "Down", "NPage", "Escape", "Tab", "BSpace", "C-c"."""
        self.tmux("send-keys", "--", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def mouse(self, button, column, line):
        """Presses a button, in the encoding that the program has asked for."""
        if self.ask("mouse_sgr_flag") == "1":
            self.type(f"\x1b[<{button};{column + 1};{line + 1}M")
            self.type("" if button else f"\x1b[<0;{column + 1};{line + 1}m")
            return
        for code in [button] if button else [0, 3]:
            self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in [*b"\x1b[M", 32 + code, 33 + column, 33 + line]))

    def click(self, column, line):
        """Both count from 0."""
        self.mouse(0, column, line)

    def wheel(self, down=True):
        self.mouse(65 if down else 64, 4, 4)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def text(self):
        return self.tmux("capture-pane", "-p")

    def lines(self):
        return self.text().splitlines()

    def styled(self):
        """The screen with its escape sequences for colours."""
        return self.tmux("capture-pane", "-p", "-e", "-N")

    def selected(self):
        """The text of the first line in reverse video, apart from the title and the status line."""
        rows = styled_runs(self.styled())[1:-1]
        return next(("".join(text for text, style in row if style.get("reverse")).rstrip()
                     for row in rows if any(style.get("reverse") for _, style in row)), "")

    def wait_until(self, condition, what="the condition"):
        """Waits until condition(text) holds of a screen that has stopped changing, and returns that text."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            text = self.text()
            if condition(text) and text == self.text():
                return text
            assert time.monotonic() < deadline, f"waited in vain for {what}; the screen is:\n{text}"
            time.sleep(0.02)

    def wait_for(self, wanted):
        """Waits for a text, or for a compiled regular expression."""
        return self.wait_until(lambda text: wanted in text if isinstance(wanted, str) else wanted.search(text),
                               repr(wanted))

    def wait_gone(self, unwanted):
        return self.wait_until(lambda text: unwanted not in text, f"the end of {unwanted!r}")

    def wait_selected(self, wanted):
        return self.wait_until(lambda _: wanted in self.selected(), f"the selection of {wanted!r}")

    def wait_exit(self):
        """The exit status, as a shell gives it."""
        return int(self.wait_for("exited with ").split("exited with ")[1].split()[0])

    def screenshot(self, path):
        Path(path).write_text(screen_to_svg(self.styled(), int(self.ask("pane_width"))), encoding="utf-8")


def apply_codes(style, codes):
    flags = {1: "bold", 2: "dim", 4: "underline", 7: "reverse"}
    ends = {0: list(flags.values()) + ["fore", "back"], 22: ["bold", "dim"], 24: ["underline"], 27: ["reverse"],
            39: ["fore"], 49: ["back"]}
    style = dict(style)
    numbers = iter(int(code or 0) for code in codes.split(";"))
    for number in numbers:
        if number in flags:
            style[flags[number]] = True
        elif number in ends:
            style = {name: value for name, value in style.items() if name not in ends[number]}
        elif 30 <= number <= 48:
            style["fore" if number < 40 else "back"] = [next(numbers), next(numbers)][1] if number % 10 == 8 \
                else number % 10
    return style


def styled_runs(captured):
    """For each line, its pieces as (text, style)."""
    style, rows = {}, []
    for line in captured.splitlines():
        rows.append([])
        for index, piece in enumerate(STYLE_CODE.split(line)):
            if index % 2:
                style = apply_codes(style, piece)
            elif piece:
                rows[-1].append((piece, style))
    return rows


def cells(text):
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def color(number):
    """Of xterm's palette."""
    if number < 16:
        return ["#111", "#f66", "#7c7", "#dc6", "#36a", "#c7c", "#6cd", "#eee"][number % 8]
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    levels = [(number - 16) // step % 6 for step in (36, 6, 1)]
    return "#" + "".join(f"{level and 55 + 40 * level:02x}" for level in levels)


def screen_to_svg(captured, width):
    paper, ink, cell, line = "#1c1c1c", "#ddd", 8, 17
    rows = styled_runs(captured)
    shapes, texts = [], []
    for y, row in enumerate(rows):
        x = 0
        for text, style in row:
            fore = color(style["fore"]) if "fore" in style else "#999" if style.get("dim") else ink
            back = color(style["back"]) if "back" in style else paper
            if style.get("reverse"):
                fore, back = back, fore
            if back != paper:
                shapes.append(f'<rect x="{x * cell}" y="{y * line}" width="{cells(text) * cell}" height="{line}" '
                              f'fill="{back}"/>')
            for word in re.finditer(r"\S+( \S+)*", text):
                weight = ' font-weight="bold"' if style.get("bold") else ""
                texts.append(f'<text x="{(x + cells(text[:word.start()])) * cell}" y="{y * line + 13}" fill="{fore}" '
                             f'textLength="{cells(word[0]) * cell}"{weight}>{escape(word[0])}</text>')
            x += cells(text)
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{width * cell}" height="{len(rows) * line}" '
                      'font-family="DejaVu Sans Mono, Menlo, monospace" font-size="13.3">',
                      f'<rect width="100%" height="100%" fill="{paper}"/>', *shapes, *texts, "</svg>\n"])
