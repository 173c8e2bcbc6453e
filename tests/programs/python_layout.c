/* For each field that sear reads, prints its name, its offset by the headers of the Python that this is compiled
 * against, and its offset in sear's table. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <frameobject.h>
#include <stddef.h>

#include <internal/pycore_pystate.h>
#if PY_MINOR_VERSION >= 9
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "runtime/python_layout.h"

#define SHOW(name, value) printf("%s %zu %u\n", #name, (size_t)(value), layout.name)
#define FIELD(name, type, member) SHOW(name, offsetof(type, member))

int main(void)
{
    struct python_layout layout;
    if (python_layout_find(&(struct python_binary){.version = PY_VERSION_HEX >> 16, .runtime = 1}, &layout))
        return 1;
    FIELD(runtime.interpreters, _PyRuntimeState, interpreters.head);
    FIELD(interpreter.next, PyInterpreterState, next);
    FIELD(thread.next, PyThreadState, next);
    FIELD(thread.interpreter, PyThreadState, interp);
    FIELD(thread.pthread, PyThreadState, thread_id);
    FIELD(code.file, PyCodeObject, co_filename);
    FIELD(code.first_line, PyCodeObject, co_firstlineno);
    FIELD(object.type, PyObject, ob_type);
    FIELD(object.size, PyVarObject, ob_size);
    FIELD(object.bytes, PyBytesObject, ob_sval);
    FIELD(string.length, PyASCIIObject, length);
    FIELD(string.state, PyASCIIObject, state);
    SHOW(string.ascii, sizeof(PyASCIIObject));
    SHOW(string.compact, sizeof(PyCompactUnicodeObject));
#if PY_MINOR_VERSION <= 10
    FIELD(interpreter.threads, PyInterpreterState, tstate_head);
    FIELD(thread.frame, PyThreadState, frame);
    FIELD(frame.previous, PyFrameObject, f_back);
    FIELD(frame.code, PyFrameObject, f_code);
    FIELD(frame.instruction, PyFrameObject, f_lasti);
    FIELD(code.name, PyCodeObject, co_name);
#else
    FIELD(interpreter.threads, PyInterpreterState, threads.head);
    FIELD(thread.tid, PyThreadState, native_thread_id);
    FIELD(frame.previous, _PyInterpreterFrame, previous);
    FIELD(frame.code, _PyInterpreterFrame, f_code);
    FIELD(frame.instruction, _PyInterpreterFrame, prev_instr);
    FIELD(frame.state, _PyInterpreterFrame, owner);
    FIELD(code.name, PyCodeObject, co_qualname);
    FIELD(code.instructions, PyCodeObject, co_code_adaptive);
    FIELD(cframe.frame, _PyCFrame, current_frame);
    FIELD(cframe.previous, _PyCFrame, previous);
#endif
#if PY_MINOR_VERSION <= 9
    FIELD(frame.state, PyFrameObject, f_executing);
    FIELD(code.lines, PyCodeObject, co_lnotab);
#else
    FIELD(thread.cframe, PyThreadState, cframe);
    FIELD(code.lines, PyCodeObject, co_linetable);
#endif
#if PY_MINOR_VERSION == 10
    FIELD(frame.state, PyFrameObject, f_state);
    FIELD(cframe.previous, CFrame, previous);
#elif PY_MINOR_VERSION == 11
    FIELD(frame.is_entry, _PyInterpreterFrame, is_entry);
#endif
    return 0;
}
