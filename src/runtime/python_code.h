/* The code objects of one process, remembered by address. An object may be freed and another take its address, so
 * they are checked as stacks name them. Once in a process, a look-alike of long-lived code can pass for it: in 15
 * stacks at most, and in no more than one for every 64 that the original was in. */
#pragma once

#include "base/map.h"
#include "runtime/python_layout.h"
#include "runtime/python_lines.h"
#include "runtime/python_reader.h"

struct python_code {
    const struct python_function *function;
    struct python_lines lines;
    uint64_t instruction_count; /* from 3.11 on */
    uint64_t copies;            /* the array of threads' own copies of the instructions, if there is one */
    bool is_shim;               /* the interpreter's own, which no traceback shows */
};

/* Set the first three members, which must outlive it, and zero the rest. */
struct python_codes {
    const struct python_layout *layout;
    const struct python_memory *memory;
    struct intern_table *names;
    struct map entries;
    uint64_t round, code_type;
    size_t weight;
    bool hides_reuse; /* an object has been replaced by a look-alike */
    VEC(struct python_code_entry *) wanted;
    VEC(struct python_span) spans;
    VEC(uint8_t) headers, contents;
};

/* Begins a round, which ends the life of what earlier ones gave. */
void python_codes_begin(struct python_codes *codes);

/* The instruction is the frame's, in any form. The result has a meaning once python_codes_fetch has succeeded. */
const struct python_code *python_codes_want(struct python_codes *codes, uint64_t address, uint64_t instruction);

/* False if something that was wanted in this round is not a code object. */
bool python_codes_fetch(struct python_codes *codes);

void python_codes_free(struct python_codes *codes);
