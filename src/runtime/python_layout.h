/* Where a version of CPython keeps what is read, on any 64-bit processor. An offset of a field that it lacks is 0. */
#pragma once

#include "runtime/python_binary.h"

/* Every field of a thread, a frame, a code object or a string ends within this many bytes of its start. */
#define PYTHON_MAX_HEADER 384

struct python_layout {
    uint32_t minor; /* of version 3 */
    struct {
        uint32_t interpreters;
    } runtime;
    struct {
        uint32_t next, threads;
    } interpreter;
    struct {
        uint32_t next, interpreter, frame, cframe, pthread, tid;
    } thread;
    struct {
        uint32_t frame, previous;
    } cframe;
    struct {
        uint32_t previous, code, instruction, is_entry;
        uint32_t state; /* whether it runs, and from 3.11 on who owns it */
        uint32_t copy;  /* without a global lock, which copy of the instructions it runs */
    } frame;
    struct {
        uint32_t name, file, first_line, lines, instructions, copies;
    } code;
    struct {
        uint32_t type, size, bytes;
    } object;
    struct {
        uint32_t length, state;
        uint32_t ascii, compact; /* where the characters of each form begin */
        uint32_t kind_shift;     /* of the bits within the state */
    } string;
};

/* Fails for an interpreter whose layout is not known. */
MUST_USE struct error *python_layout_find(const struct python_binary *binary, struct python_layout *out);
