/* What is probed: a program or library, the kernel, or one of its modules. */
#pragma once

#include "binary/btf.h"
#include "binary/cfi.h"
#include "events/probe/scopes.h"

struct probe_options {
    const char *program, *module; /* neither, for the kernel; a module is a name or a path */
    const char *root;             /* of the file system that holds the program, or NULL */
    const char *source_directory;
    bool no_inlines;
    uint64_t most_probes;
    struct search_options search;
};

/* A zeroed one is closed. */
struct probe_target {
    const struct probe_options *options;
    const char *module; /* its name, or NULL */
    enum arch arch;
    struct probe_image image; /* it has no file where the symbols are the running kernel's */
    struct scope_tree tree;   /* empty until probe_target_scopes is called */
    struct arena arena;

    /* Private. */
    struct binary *binary;
    struct cfi *cfi;
    struct btf *kernel_types, *module_types;
    const char *typed_module;
};

/* The options outlive the target. */
MUST_USE struct error *probe_target_open(struct probe_target *target, const struct probe_options *options);

/* Fit for CLEANUP(probe_target_close). */
void probe_target_close(struct probe_target *target);

/* Fails where there is no debug information. */
MUST_USE struct error *probe_target_scopes(struct probe_target *target, struct scope_tree **out);

/* Of the running kernel, or of one of its modules. They live until the next call. */
MUST_USE struct error *probe_target_types(struct probe_target *target, const char *module, const struct btf **out);

bool probe_target_cfi_row(struct probe_target *target, uint64_t address, struct cfi_row *out);

/* The kernel's syntax for a probe at that address. */
MUST_USE struct error *probe_target_point(struct probe_target *target, uint64_t address, bool is_return,
                                          const char **out);

/* The kernel's syntax for the memory at `address`, in a probe at `probe_address`. NULL if there is none. */
const char *probe_target_memory(struct probe_target *target, uint64_t probe_address, uint64_t address);

/* Whether only one address has that name. */
bool probe_target_is_unique(const struct probe_target *target, const struct probe_symbol *symbol);

/* Fails if the files that were read describe another kernel or module than the one that runs. */
MUST_USE struct error *probe_target_check_running(const struct probe_target *target);
