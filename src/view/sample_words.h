/* perf's words for the numbers in a sample. */
#pragma once

#include "base/output.h"
#include "perfdata/recording.h"

enum {
    REGISTER_COUNT = 64,
    REGISTER_NAME_SIZE = 8
};

/* By bit of a register mask, in the recording's architecture; "unknown" where it has no register. */
struct register_names {
    char by_bit[REGISTER_COUNT][REGISTER_NAME_SIZE];
};

void register_names_of(const struct recording *recording, struct register_names *out);

/* "4K", "2M" or "N/A". */
void page_size_write(struct output *out, uint64_t size);

/* "COND", "CALL" and so on; "" for an unknown type. */
const char *branch_type_name(const struct perf_branch_entry *branch);

/* "SPEC_WRONG_PATH" and so on, or NULL if the processor does not say. */
const char *branch_speculation_name(const struct perf_branch_entry *branch);
