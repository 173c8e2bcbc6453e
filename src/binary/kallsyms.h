/* A kernel's list of symbols as a sorted index. The kernel takes tens of milliseconds to print that list, so the index
 * is kept in sear's cache. Any thread may search it. */
#pragma once

#include "binary/binary.h"

struct kallsyms;

/* The addresses that tell where a kernel was loaded. Each is 0 if the list lacks it. */
struct kallsyms_landmarks {
    uint64_t text, stext, etext;
};

/* A list whose addresses are hidden is an error. */
MUST_USE struct error *kallsyms_open(const char *path, struct kallsyms **out);

/* NULL where the addresses are hidden. BPF programs are left out, since they come and go. */
struct kallsyms *kallsyms_open_running(void);

/* Accepts NULL. */
void kallsyms_close(struct kallsyms *kallsyms);
DEFINE_CLEANUP(struct kallsyms *, kallsyms_close)

const struct kallsyms_landmarks *kallsyms_landmarks(const struct kallsyms *kallsyms);

/* Among the symbols of the kernel's own image, or else among those of its modules. */
bool kallsyms_find(const struct kallsyms *kallsyms, bool in_modules, uint64_t address, struct symbol *out);

/* False unless the list has that module, named as in "[ext4]", loaded at that start. */
bool kallsyms_find_in_module(const struct kallsyms *kallsyms, const char *name, uint64_t start, uint64_t address,
                             struct symbol *out);
