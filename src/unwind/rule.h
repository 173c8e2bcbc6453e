/* How to get from one place in a binary to its caller, worked out once and reduced to eight bytes. */
#pragma once

#include "unwind/architecture.h"

enum rule_kind {
    RULE_UNMAPPED,
    RULE_FROM_SP, /* the offsets say it all */
    RULE_FROM_FP,
    RULE_FULL_ROW, /* see rulebook_row */
    RULE_SIGNAL_RETURN,
    RULE_ROOT,
    RULE_UNDESCRIBED, /* only a frame pointer can lead on */
    RULE_NO_BINARY
};

#define RULE_CFA_BITS 23

struct rule {
    uint32_t kind : 3;
    uint32_t is_inferred : 1;      /* from the instructions, not from a table */
    uint32_t has_frame_record : 1; /* the frame pointer points at its saved value, with the return address after it */
    uint32_t is_system_stack : 1;  /* see cfi_row */

    /* Of a return address. */
    uint32_t is_entry : 1;        /* no call left it on the stack: it is where some code starts */
    uint32_t may_follow_call : 1; /* also where the code cannot be seen */
    uint32_t follows_direct_call : 1;

    int32_t cfa_offset : RULE_CFA_BITS;
    int16_t return_offset, frame_pointer_offset; /* from the CFA; 0 for a value that is still in its register */
};

/* The rules of one binary, which must outlive it. Not thread-safe. */
struct rulebook;

struct rulebook *rulebook_new(const struct architecture *architecture, struct binary *binary);
void rulebook_free(struct rulebook *book);

/* The offset in the file is that of an interrupted instruction, or else of the byte before a return address. */
struct rule rulebook_rule(struct rulebook *book, uint64_t file_offset, bool is_interrupted);

/* For the last byte of a direct call: whether the function that it names has unwind data. */
bool rulebook_callee_is_described(struct rulebook *book, uint64_t file_offset);

/* The whole row behind a rule, or NULL. It lives as long as the book. */
const struct cfi_row *rulebook_row(struct rulebook *book, uint64_t file_offset, bool is_interrupted);

/* Whether the offset is in CPython's evaluation loop. */
bool rulebook_evaluates_python(const struct rulebook *book, uint64_t file_offset);

/* As frame_size_at. */
bool rulebook_frame_size(struct rulebook *book, uint64_t file_offset, uint64_t *size);

/* For an offset in a closure that Go runs on the system stack, that of the last byte of the call that put it there. */
bool rulebook_system_stack_call(struct rulebook *book, uint64_t file_offset, uint64_t *call_offset);
