#include "profile/python_dispatch.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/text.h"

/* Without the underscores that a name may start with. */
static const char *const patterns[] = {
    /* Evaluation. */
    "PyEval_Eval*", "PyEval_Vector", "PyEval_Frame*", "PyEvalFrame*", "PyEval_MakeFrameVector", "TAIL_CALL_*",
    "py_trampoline_evaluator",
    /* Calls. */
    "*[vV]ector[cC]all*", "*[fF]ast[cC]all*", "PyObject_Call", "PyObject_Call_Prepend", "PyObject_CallFunction*",
    "PyObject_CallMethod*", "PyObject_CallNoArg*", "PyObject_CallObject", "PyObject_CallOneArg", "PyObject_MakeTpCall",
    "PyEval_Call*", "PyCFunction_Call", "Py_CheckFunctionResult", "call_function", "do_call_core", "object_vacall",
    "callmethod", "cfunction_call*", "call_method", "call_unbound*", "call_attribute", "call_maybe", "slot_*",
    "Py_slot_*", "tp_new_wrapper", "wrap_*", "wrapper_call", "wrapperdescr_call", "wrapperdescr_raw_call", "type_call",
    "partial_call", "context_run",
    /* Generators and coroutines. */
    "gen_send*", "gen_iternext", "gen_throw", "PyGen_Send", "PyGen_am_send", "PyIter_Send",
    /* The start of a program, of a module and of a thread. */
    "Py_RunMain", "Py_BytesMain", "Py_Main", "pymain_*", "PyRun_*", "pyrun_*", "run_mod", "run_eval_code_obj",
    "run_pyc_file", "builtin_exec*", "builtin_eval*", "t_bootstrap", "thread_run", "pythread_wrapper"};

bool is_python_dispatch(const char *symbol)
{
    symbol += strspn(symbol, "_");
    /* A compiler's copies and parts of a function have suffixes such as .cold and .lto_priv.0. */
    AUTO_FREE char *name = xstrndup(symbol, strcspn(symbol, ".@"));
    for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}
