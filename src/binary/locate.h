/* Finds the file that a recording means, and never one whose identity differs. */
#pragma once

#include "binary/binary.h"

/* A zeroed one gives the defaults. It must outlive the binaries that it finds. */
struct search_options {
    const char *symfs;       /* look under this root only */
    const char *buildid_dir; /* default: ~/.debug */
    const char *kallsyms;
    const char *vmlinux;
    bool ignore_vmlinux;
    bool keep_mangled;
    uint64_t recorded_by;          /* the time of day in ns at which the recording had ended; 0 if unknown */
    struct debuginfod *debuginfod; /* where to download what is not here; may be NULL */
    const struct notifier *notifier;
};

struct binary_identity {
    const char *path; /* as recorded; "[vdso]" too */
    struct build_id build_id;
    uint32_t major, minor; /* with the inode, zero when unknown */
    uint64_t inode;
    uint64_t inode_generation; /* or a fingerprint: see binary/fingerprint.h */
    enum arch arch;
    const char *os_release; /* of the recording, or NULL; identifies a vDSO that has no build id */

    /* While recording: a process that maps the file, and where, to reach it if it is deleted or in a container. */
    int32_t live_pid;
    uint64_t live_start, live_end;
};

enum absence {
    ABSENCE_NONE,
    ABSENCE_NOT_FOUND,
    ABSENCE_DIFFERENT_FILE,
    ABSENCE_NOT_ELF
};

/* NULL, with the reason, where there is no such file; unless it is recording, it then warns of one that it refused.
 * The binary stays whole if its file is deleted later. */
struct binary *binary_locate(const struct search_options *options, const struct binary_identity *identity,
                             enum absence *why);

/* The same search, for the bare file. */
struct elf_file *binary_locate_file(const struct search_options *options, const struct binary_identity *identity,
                                    enum absence *why);
