/* The parameters of a kernel function, from its prototype in BTF and the calling convention. */
#pragma once

#include "base/arch.h"
#include "binary/btf.h"
#include "events/probe/fetch.h"

struct type_system btf_type_system(const struct btf *btf);

/* Appends them, with their places at the first instruction. `function` is the id of a BTF_KIND_FUNC. */
void btf_parameters(const struct btf *btf, uint32_t function, enum arch arch, struct arena *arena, variables *out);
