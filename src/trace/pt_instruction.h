/* What an x86 instruction means for the flow of control. libipt decodes it, and is loaded on first use. */
#pragma once

#include "trace/decoder.h"

/* What a trace has to say for the flow to go on behind an instruction. */
enum pt_exit {
    PT_FALLS_THROUGH, /* nothing */
    PT_DIRECT,        /* nothing */
    PT_CONDITIONAL,   /* a bit */
    PT_RETURN,        /* a bit or an address */
    PT_INDIRECT,      /* an address */
};

struct pt_instruction {
    int32_t displacement; /* from its end */
    uint16_t flags;       /* of enum trace_flag */
    uint8_t size;
    uint8_t exit;
};

struct pt_disassembler;

MUST_USE struct error *pt_disassembler_open(struct pt_disassembler **out);
void pt_disassembler_close(struct pt_disassembler *disassembler);

/* False if those bytes do not begin with an instruction. */
bool pt_disassemble(struct pt_disassembler *disassembler, const uint8_t *bytes, size_t size, bool is_64_bit,
                    struct pt_instruction *out);
