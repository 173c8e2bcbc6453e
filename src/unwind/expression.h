/* The DWARF expressions of call frame information. */
#pragma once

#include "unwind/state.h"

/* `cfa` is pushed first, unless it is NULL. Time and memory are bounded whatever the rule holds. */
enum outcome expression_evaluate(const struct cfi_rule *rule, const struct registers *registers,
                                 const struct stack_copy *stack, const uint64_t *cfa, uint64_t *result);
