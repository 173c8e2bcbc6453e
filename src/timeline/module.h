/* A file or a region of code, as a recording knows it. One module serves every process that maps it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "binary/locate.h"
#include "timeline/jit_marker.h"

enum module_kind {
    MODULE_FILE,      /* the vDSO too */
    MODULE_ANONYMOUS, /* memory with no file, as JIT code has: one module for each process */
    MODULE_KERNEL,
    MODULE_KERNEL_MODULE,
    MODULE_KERNEL_SYMBOL, /* one function that a KSYMBOL record named, such as a BPF program */
    MODULE_MARK,          /* perfdata/marks.h */
    MODULE_PYTHON,        /* a source file */
};

struct module {
    uint32_t index; /* in the order of first appearance */
    enum module_kind kind;
    const char *path; /* as `script` prints it; like the name, free of control characters and interned */
    const char *name; /* as `report` prints it */
    int32_t pid;      /* of anonymous code, and of a jitdump file */
    bool is_guest;
    struct binary_identity identity;
    uint64_t symbol_start, symbol_size; /* of a kernel symbol or a mark; a kernel module has the start */
    struct jit_marker jit_marker;       /* of anonymous code */
    uint64_t source_digest;             /* of Python: see struct python_place */

    /* Private. */
    const struct search_options *search;
    pthread_mutex_t lock;
    atomic_bool located;
    struct binary *binary;
    enum absence absence;
};

/* The module's file, looked for on the first call, or NULL, and then `absence` says why. Any thread may call it. */
struct binary *module_binary(struct module *module);
