/* Whose trace a buffer holds at the moment, and that thread's code, decoded once into blocks. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "trace/pt_instruction.h"

#define PT_RECENT_BLOCKS 4096

/* Instructions that run one after the other. Only the last may branch. */
struct pt_block {
    uint64_t address;
    struct pt_instruction last;
    uint16_t size, count;
    uint32_t generation;
    const uint8_t *bytes, *sizes;
};

struct pt_code {
    const struct trace_buffer *buffer;
    uint64_t time; /* nanoseconds */
    struct trace_thread thread;

    /* The recent blocks of this generation are what the thread has at their addresses from `since` to `until`. */
    uint32_t generation;
    uint64_t since, until;
    struct pt_block recent[PT_RECENT_BLOCKS];

    struct pt_disassembler *disassembler;
    struct map blocks; /* by their bytes */
    struct arena arena;
};

/* For a zeroed one. */
MUST_USE struct error *pt_code_open(struct pt_code *code, const struct trace_buffer *buffer);
void pt_code_close(struct pt_code *code);

void pt_code_move_to(struct pt_code *code, uint64_t time);

const struct pt_block *pt_code_decode_block(struct pt_code *code, uint64_t address);

static inline struct pt_block *pt_code_slot(struct pt_code *code, uint64_t address)
{
    return &code->recent[(address ^ address >> 12) % PT_RECENT_BLOCKS];
}

/* The block that starts there, valid until the next is asked for. NULL if there is no code. */
static inline const struct pt_block *pt_code_block(struct pt_code *code, uint64_t address)
{
    const struct pt_block *block = pt_code_slot(code, address);
    if (LIKELY(block->address == address && block->generation == code->generation))
        return block;
    return pt_code_decode_block(code, address);
}
