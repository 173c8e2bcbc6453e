"""Works in stacks of many shapes, and prints each as the interpreter itself sees it, as a line of JSON."""

import json
import os
import sys
import threading
import time


def work():
    end = time.thread_time() + 0.008
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def hold():
    stack, frame = [], sys._getframe(1)
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        stack.insert(0, f"{name} ({os.path.basename(code.co_filename)}:{frame.f_lineno})")
        frame = frame.f_back
    os.write(1, json.dumps(stack).encode() + b"\n")
    work()


def run(source, file):
    exec(compile(source, file, "exec"), {"hold": hold})


def far_and_backward_lines():
    run("x = 0\n" + "\n" * 5000 + "hold()\ny = [" + "x, " * 400 + "]\nhold(\n" + "\n" * 300 + "*\ny[:0]\n)", "far.py")


def names_of_every_width():
    for name in ("caf\xe9", "\u4e2d\u6587", "\U00020000"):
        run(f"def {name}():\n    hold()\n{name}()", f"{name}.py")


def name_of_a_subclass():
    class Text(str):
        pass
    code = compile("hold()", "plain.py", "exec")
    exec(code.replace(co_filename=Text("subclass.py")))


def code_at_a_reused_address():
    for number in range(3):
        names = {"hold": hold}
        exec(compile(f"def made{number}():\n    hold()", f"<made{number}>", "exec"), names)
        names.pop(f"made{number}")()


def constructor():
    class Made:
        def __init__(self, is_last):
            if is_last:
                hold()
    for number in range(100):
        Made(number == 99)


def generators():
    def inner():
        try:
            yield hold()
        except KeyError:
            yield hold()

    def outer():
        yield from inner()
    generator = outer()
    next(generator)
    if sys.version_info[:2] not in ((3, 9), (3, 10)):  # These link a frame that nothing evaluates.
        generator.throw(KeyError)


def coroutines():
    async def inner():
        hold()

    async def outer():
        await inner()
    next(outer().__await__(), None)


def recursion(depth=600):
    return recursion(depth - 1) if depth else sorted([0], key=lambda _: hold())


def fork_in_a_thread():
    def forking():
        hold()
        if os.fork() == 0:
            hold()
            os._exit(0)
        os.wait()
    thread = threading.Thread(target=forking)
    thread.start()
    thread.join()


def thread_of_a_library():
    """It has a state only while it is in Python."""
    try:
        import ctypes
    except ImportError:
        return
    library, thread = ctypes.CDLL(None), ctypes.c_void_p()
    routine = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: hold())
    library.pthread_create(ctypes.byref(thread), None, routine, None)
    library.pthread_join(thread, None)


def second_interpreter():
    module = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    module.run_string(module.create(), "def apart():\n for _ in range(500000): pass\napart()")


for shape in (far_and_backward_lines, names_of_every_width, name_of_a_subclass, code_at_a_reused_address, constructor,
              generators, coroutines, recursion, fork_in_a_thread, thread_of_a_library, second_interpreter):
    shape()
