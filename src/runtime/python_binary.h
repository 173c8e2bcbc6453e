/* Recognising CPython in an ELF file: an executable or a libpython, of any name, stripped or not.
 * Addresses are the file's own, as its program headers give them. */
#pragma once

#include "base/error.h"

#define PYTHON_VERSION(major, minor) ((uint32_t)(major) << 8 | (minor))

struct python_range {
    uint64_t start, end;
};

struct python_binary {
    uint32_t version;                   /* as PYTHON_VERSION gives it; 0 before 3.7 */
    bool traces_references;             /* built with Py_TRACE_REFS */
    bool is_foreign;                    /* of 32 bits, or of the other byte order */
    uint64_t runtime;                   /* _PyRuntime */
    uint64_t published[128];            /* its first words, where 3.13 and later describe their layout */
    struct python_range evaluator;      /* _PyEval_EvalFrameDefault */
    struct python_range cold_evaluator; /* the part that the compiler split off; empty if none is known */
    uint64_t code_offset, code_address; /* of the segment that holds the evaluator */
};

/* False for a file that holds no interpreter or cannot be read. An interpreter of any version is recognised:
 * python_reader_open says whether it can be read. */
bool python_binary_recognise(const char *path, struct python_binary *out);

/* What to add to the file's addresses in a process whose executable mapping at `start` begins at that file offset. */
static inline uint64_t python_binary_bias(const struct python_binary *binary, uint64_t start, uint64_t file_offset)
{
    return start - file_offset + binary->code_offset - binary->code_address;
}

static inline bool python_binary_evaluates_at(const struct python_binary *binary, uint64_t address)
{
    return (address >= binary->evaluator.start && address < binary->evaluator.end) ||
           (address >= binary->cold_evaluator.start && address < binary->cold_evaluator.end);
}
