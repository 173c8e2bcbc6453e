/* Which of the interpreters' thread states belong to a thread of the kernel. */
#pragma once

#include "runtime/python_layout.h"
#include "runtime/python_reader.h"

#define PYTHON_MAX_STATES 4

struct python_state {
    uint64_t address;
    uint64_t interpreter, pthread; /* as long as it has these, it is the same thread's */
};

/* A zeroed one knows nothing. */
struct python_states {
    struct python_state items[PYTHON_MAX_STATES]; /* the newest interpreter's first */
    size_t count;
    uint64_t newest_interpreter;
    bool has_several_interpreters;
    uint64_t heads; /* a hash of the first state in each list, which is where new ones go */
    size_t credit;  /* how many more times to believe, from the heads, that a search would find the same */
};

/* How much of a thread's state holds the fields of the layout. */
size_t python_state_size(const struct python_layout *layout);

/* Brings the states up to date. `interpreters` is the address of the head of their list. The tid is as the process's
 * own namespace has it. */
enum python_outcome python_states_update(struct python_states *states, const struct python_layout *layout,
                                         const struct python_memory *memory, uint64_t interpreters, pid_t tid);
