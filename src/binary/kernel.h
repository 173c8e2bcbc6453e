/* The names of a recorded kernel and its modules, from kallsyms or a vmlinux. Any thread may ask. */
#pragma once

#include "binary/locate.h"

struct kernel_identity {
    struct build_id build_id;
    const char *os_release; /* NULL if unknown */

    /* A symbol such as "_text" and its address while recording, which gives the relocation. NULL if unknown. */
    const char *reference_symbol;
    uint64_t reference_address;
};

struct kernel_symbols;

/* NULL where no source matches that kernel. */
struct kernel_symbols *kernel_symbols_open(const struct search_options *options,
                                           const struct kernel_identity *identity);
void kernel_symbols_close(struct kernel_symbols *kernel);

/* Addresses are those of the recording. */
bool kernel_find_symbol(struct kernel_symbols *kernel, uint64_t address, struct symbol *out);

struct recorded_module {
    const char *name; /* as in "[ext4]" */
    uint64_t start;
    struct build_id build_id;
    struct binary *file; /* its .ko, or NULL */
};

/* The same for an address that the recording places in a module. The kernel may be NULL. */
bool kernel_find_module_symbol(struct kernel_symbols *kernel, const struct recorded_module *module, uint64_t address,
                               struct symbol *out);

/* As binary_find_scopes. It needs a vmlinux. */
size_t kernel_find_scopes(struct kernel_symbols *kernel, uint64_t address, struct source_scope *out, size_t capacity);

/* The image, or NULL. The shift is what must be added to its addresses to give the recording's. */
struct binary *kernel_image(const struct kernel_symbols *kernel, uint64_t *shift);

/* The running kernel, for a recorder. The text addresses are 0 where they are hidden from this user. */
struct running_kernel {
    struct build_id build_id;
    const char *start_symbol;      /* _text, or _stext where the kernel lists only that, as on arm64 */
    uint64_t text_start, text_end; /* of that and of _etext */
};

void kernel_describe_running(struct running_kernel *out);
