/* Turns the text of a kernel's list of symbols into arrays without pointers, on all cores. */
#pragma once

#include "base/output.h"
#include "base/vec.h"
#include "binary/kallsyms.h"

struct kallsyms_entry {
    uint64_t start;
    uint32_t name, size;
    uint64_t module; /* from kallsyms_module_tag; 0 for the kernel's own image */
};

/* A zeroed one is empty. */
struct kallsyms_index {
    struct kallsyms_landmarks landmarks;
    VEC(struct kallsyms_entry) entries; /* in order of address */
    struct output names;
};

/* Fills an empty index. A list without addresses is an error. */
MUST_USE struct error *kallsyms_index_read(const char *path, bool keep_bpf, struct kallsyms_index *index);
void kallsyms_index_free(struct kallsyms_index *index);

/* Stands for a module's name together with the page where its code starts. */
uint64_t kallsyms_module_tag(const char *name, uint64_t start);
