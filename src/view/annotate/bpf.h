/* BPF programs, whose machine code and source lines are in the recording itself. */
#pragma once

#include "view/annotate/annotation.h"

/* Disassembles the annotation's function, which is a kernel symbol. */
MUST_USE struct error *bpf_annotation_disassemble(struct annotation *annotation,
                                                  const struct disassembly_options *options);

/* The line that the instruction at that address comes from, or NULL. */
const struct bpf_line *bpf_annotation_line(const struct annotation *annotation, uint64_t address);
