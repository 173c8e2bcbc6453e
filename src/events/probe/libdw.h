/* elfutils' DWARF reader, which is loaded on first use so that no other command waits for it. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "binary/elf_file.h"

/* clang-format off */
#define LIBDW_FUNCTIONS(X)                                                                                             \
    X(aggregate_size) X(attr) X(attr_integrate) X(begin) X(begin_elf) X(child) X(cu_die) X(end) X(entrypc) X(errmsg)   \
    X(filesrc) X(formaddr) X(formref_die) X(formsdata) X(formstring) X(formudata) X(get_units) X(getlocation_attr)     \
    X(getlocations) X(getsrcfiles) X(getsrclines) X(haspc) X(lineaddr) X(linebeginstatement) X(linecol)                \
    X(lineendsequence) X(lineno) X(lineprologueend) X(linesrc) X(onesrcline) X(peel_type) X(ranges) X(siblingof) X(tag)
/* clang-format on */

/* One file's DWARF, and libdw's functions without their prefix. A zeroed one is closed. */
struct libdw {
    Dwarf *dwarf;
#define X(name) __typeof__(dwarf_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    LIBDW_FUNCTIONS(X)
#undef X

    /* Private. */
    void *handle, *copy;
    Elf *elf;
    int fd;
};

MUST_USE struct error *libdw_open(struct libdw *dw, struct elf_file *file);
void libdw_close(struct libdw *dw);

/* These follow an entry to its declaration and to its abstract origin. */
const char *die_string(const struct libdw *dw, Dwarf_Die *die, unsigned attribute); /* or NULL */
uint64_t die_number(const struct libdw *dw, Dwarf_Die *die, unsigned attribute, uint64_t fallback);
bool die_reference(const struct libdw *dw, Dwarf_Die *die, unsigned attribute, Dwarf_Die *out);
const char *die_file(const struct libdw *dw, Dwarf_Die *die, unsigned attribute); /* or "" */

bool die_has_own(const struct libdw *dw, Dwarf_Die *die, unsigned attribute);

/* `entry`, a Dwarf_Die, holds each child in turn. */
#define foreach_child(dw, entry, parent)                                                                               \
    for (int entry##_end = (dw)->child(parent, &(entry)); !entry##_end;                                                \
         entry##_end = (dw)->siblingof(&(entry), &(entry)))
