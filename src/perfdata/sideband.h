/* The records that describe processes and the kernel, decoded. Strings lead into the record, and are untrusted. */
#pragma once

#include "base/build_id.h"
#include "base/error.h"
#include "perfdata/record.h"

/* MMAP and MMAP2. */
struct mmap_record {
    int32_t pid, tid;
    uint64_t start, size, file_offset;
    const char *path;
    uint8_t cpumode;
    bool is_mmap2;
    uint32_t protection, flags; /* MMAP has only the protection: PROT_EXEC unless it maps data */
    uint32_t major, minor;      /* MMAP2 has either these four or the build id */
    uint64_t inode, inode_generation;
    struct build_id build_id;
};

struct comm_record {
    int32_t pid, tid;
    const char *name;
    bool is_exec;
};

/* FORK and EXIT. */
struct task_record {
    int32_t pid, parent_pid, tid, parent_tid;
    uint64_t time;
    bool is_synthesized; /* a FORK for a task that was already running: its mappings follow, and are not inherited */
};

struct ksymbol_record {
    uint64_t address;
    uint32_t size;
    uint16_t type, flags;
    const char *name;
    const void *tail; /* what follows the padded name, which perf skips; once decoded, the trailer is part of it */
    size_t tail_size;
};

/* LOST and LOST_SAMPLES. */
struct lost_record {
    uint64_t id; /* LOST only */
    uint64_t count;
};

struct deferred_callchain_record {
    uint64_t cookie;
    const packed_u64 *callchain;
    uint32_t callchain_size;
};

MUST_USE struct error *decode_mmap(const struct record *record, struct mmap_record *out);
MUST_USE struct error *decode_comm(const struct record *record, struct comm_record *out);
MUST_USE struct error *decode_task(const struct record *record, struct task_record *out);
MUST_USE struct error *decode_ksymbol(const struct record *record, struct ksymbol_record *out);
MUST_USE struct error *decode_lost(const struct record *record, struct lost_record *out);
MUST_USE struct error *decode_deferred_callchain(const struct record *record, struct deferred_callchain_record *out);
