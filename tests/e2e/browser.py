"""A page in headless Chromium, driven through the DevTools protocol over a pair of pipes."""

import json
import os
import select
import subprocess
import tempfile

from support import need

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--remote-debugging-pipe", "--window-size=1300,900",
]


class Browser:
    """A context manager. `problems` collects the exceptions and dialogs of its pages."""

    def __init__(self, *more_flags):
        need("chromium")
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        flags = [*FLAGS, f"--user-data-dir={self.folder.name}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        flags += more_flags
        # Chromium reads commands from descriptor 3 and answers on 4.
        self.process = subprocess.Popen(["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2', "sh", *flags],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                                        bufsize=0)
        self.unread, self.calls, self.session, self.problems, self.loaded = b"", 0, {}, [], False

    def __enter__(self):
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Runtime.enable")
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()
        self.folder.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 60)[0], "Chromium does not answer"
            piece = self.process.stdout.read(1 << 16)
            assert piece, "Chromium has ended"
            self.unread += piece
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening"):
            self.problems.append(message)
        self.loaded |= message.get("method") == "Page.loadEventFired"
        return message

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "result" in message, message
        return message["result"]

    def open(self, path):
        self.loaded = False
        self.call("Page.navigate", url=path.resolve().as_uri())
        while not self.loaded:
            self.receive()

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def box(self, element):
        """Where the element that a JavaScript expression yields is in the window."""
        return self.evaluate(f"({element}).getBoundingClientRect().toJSON()")

    def mouse(self, element, *kinds):
        box = self.box(element)
        for kind in kinds:
            self.call("Input.dispatchMouseEvent", type=kind, x=box["x"] + box["width"] / 2,
                      y=box["y"] + box["height"] / 2, button="none" if kind == "mouseMoved" else "left", clickCount=1)

    def hover(self, element):
        self.mouse(element, "mouseMoved")

    def click(self, element):
        self.mouse(element, "mousePressed", "mouseReleased")

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)

    def type(self, text):
        self.call("Input.insertText", text=text)
