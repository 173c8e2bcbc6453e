/* The functions and markers of a file that is to be probed: a program, a library, a kernel or a module. */
#pragma once

#include "base/arena.h"
#include "binary/locate.h"
#include "binary/sdt.h"

struct probe_symbol {
    uint64_t address, size;
    const char *mangled;
    const char *name;   /* demangled */
    const char *module; /* of the running kernel; NULL for any other symbol */
    bool is_function;
    bool is_indirect; /* its code only chooses the real function, when the program is loaded */
};

/* A zeroed one is empty. */
struct probe_image {
    const char *path;                   /* absolute, and with no link in it */
    struct elf_file *file, *debug_file; /* the second may be NULL */
    VEC(struct probe_symbol) symbols;   /* by address */
    sdt_markers markers;
    struct arena arena;
};

/* `root` is "", or where the file system that holds the path is seen. */
MUST_USE struct error *probe_image_open(struct probe_image *image, const char *root, const char *path,
                                        const struct search_options *options);

/* Fit for CLEANUP(probe_image_close). */
void probe_image_close(struct probe_image *image);

void probe_image_sort(struct probe_image *image);

/* Fails where the file holds no bytes for that address. */
MUST_USE struct error *probe_image_offset(const struct probe_image *image, uint64_t address, uint64_t *offset);

/* The reverse, for code. */
bool probe_image_code_at(const struct probe_image *image, uint64_t offset, uint64_t *address);

/* The function that holds the address, or NULL. */
const struct probe_symbol *probe_image_function_at(const struct probe_image *image, uint64_t address);

/* NULL if there is none of that name. */
const struct probe_symbol *probe_image_symbol(const struct probe_image *image, const char *mangled);

/* The file that has the debug information, if any has. */
struct elf_file *probe_image_described(const struct probe_image *image);

typedef VEC(const struct probe_symbol *) probe_symbols;

/* The functions that match, as function_name_matches has it: one for each address. None is an error with the number
 * ENOENT. An indirect function is one without. */
MUST_USE struct error *probe_image_find(const struct probe_image *image, const char *pattern, probe_symbols *out);

/* Appends the markers that match "[%][sdt_]PROVIDER:NAME" or "%NAME", with globs. None is an error. */
MUST_USE struct error *probe_image_find_markers(const struct probe_image *image, const char *pattern, sdt_markers *out);
