/* The Python stacks of one process, read while it runs. Not thread-safe. After fork or exec, open another reader. */
#pragma once

#include "base/intern.h"
#include "runtime/python_binary.h"
#include "runtime/python_exposure.h"

/* Of a deeper stack, this many frames nearest the leaf are read. */
#define PYTHON_MAX_DEPTH 4096

struct python_reader;

/* It lives as long as the table of names, and equal functions have the same address. The texts are UTF-8. */
struct python_function {
    const char *name; /* qualified from 3.11 on */
    const char *file;
    uint64_t first_line;
};

struct python_frame {
    const struct python_function *function;
    uint32_t line;    /* the function's first where the instruction has none */
    bool is_entry;    /* the outermost of the frames that one native call of the evaluator runs; all before 3.11 */
    uint64_t address; /* of the interpreter's frame */
    /* Of an entry frame: an address within the native frame of that call of the evaluator. It is the _PyCFrame in
     * 3.10 and 3.11, and the interpreter's own entry frame from 3.12 on. 0 if unknown, as always before 3.10. */
    uint64_t anchor;
};

/* The frames are the reader's, until its next call. */
struct python_stack {
    const struct python_frame *frames; /* leaf first */
    size_t count;
    bool is_truncated; /* deeper than PYTHON_MAX_DEPTH */
};

enum python_outcome {
    PYTHON_READ,      /* a stack, which is empty if the thread is in no Python function */
    PYTHON_NO_THREAD, /* the interpreter does not know the thread, or has not started */
    PYTHON_TORN,      /* what was read did not hold together, several times over */
    PYTHON_GONE       /* the memory cannot be read any more */
};

struct python_reader_options {
    const struct python_binary *binary; /* copied */
    uint64_t bias;                      /* see python_binary_bias */
    struct python_memory memory;        /* must outlive the reader */
    struct intern_table *names;         /* holds the functions; readers on one thread may share it */
    pid_t pid;                          /* lets tids be translated into the process's namespace; 0 for no translation */
};

/* Fails, with one line that says why, for a version or a build that cannot be read, and where reading the memory is
 * not permitted. It may be called as soon as the file's code is mapped, before the interpreter has started. */
MUST_USE struct error *python_reader_open(const struct python_reader_options *options, struct python_reader **out);

/* Accepts NULL. */
void python_reader_close(struct python_reader *reader);
DEFINE_CLEANUP(struct python_reader *, python_reader_close)

/* The stack that a thread has now. The tid is as our own pid namespace has it. */
enum python_outcome python_reader_stack(struct python_reader *reader, pid_t tid, struct python_stack *out);

/* Adds to the exposure where the thread's next stack is likely to lie. False if nothing is known of that. */
bool python_reader_aim(struct python_reader *reader, pid_t tid, struct python_exposure *exposure);

/* The stack that the thread had when that exposure was taken. False if it does not hold a sound one. */
bool python_reader_stack_in(struct python_reader *reader, pid_t tid, struct python_exposure *exposure,
                            struct python_stack *out);

/* Drops what is remembered about a thread that has ended. */
void python_reader_forget_thread(struct python_reader *reader, pid_t tid);
