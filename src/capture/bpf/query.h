/* Asks the kernel about the BPF programs that are loaded, which takes CAP_SYS_ADMIN. */
#pragma once

#include <linux/bpf.h>

#include "base/output.h"

/* The id of the next program after that one, or 0. */
uint32_t bpf_query_next(uint32_t id);

/* Appends an entry of the BPF_PROG_INFO feature, and gives its head. False if the program has gone. */
bool bpf_query_program(uint32_t id, struct bpf_prog_info *info, struct output *out);

/* Appends the bytes of that BTF, or nothing. */
void bpf_query_btf(uint32_t id, struct output *out);
