/* Reads the jitdump format, in which a JIT compiler logs its code: jit-PID.dump. Bytes only, in either byte order.
 * Every pointer that comes out points into the bytes that went in. */
#pragma once

#include "base/cursor.h"
#include "timeline/jit_marker.h"

struct jitdump {
    uint32_t machine; /* EM_X86_64 and so on */
    uint64_t time;
    bool counts_cycles; /* times are the processor's own counter, such as the TSC, and not CLOCK_MONOTONIC */
    bool is_cut_short;  /* the reading ended inside a record, as it does when the process was killed */
    struct cursor in;   /* in.swapped: the file is in the other byte order */
};

enum jit_record_type {
    JIT_LOAD = 0,
    JIT_MOVE = 1,
    JIT_DEBUG_INFO = 2, /* for the next load at its address */
    JIT_UNWINDING = 4,  /* for the next load */
    JIT_END = -1,       /* no record: there are no more */
};

struct jit_load {
    uint32_t pid, tid;
    uint64_t address, size;
    uint64_t index; /* another for each load */
    const char *name;
    const uint8_t *code; /* `size` bytes, or NULL if the record does not hold them all */
};

struct jit_move {
    uint64_t address;
    uint64_t index; /* of the load */
};

struct jit_debug_info {
    uint64_t address;
    uint64_t count; /* entries that are left: no more than the record has room for */
    struct cursor entries;
    const char *last_file;
};

struct jit_line {
    uint64_t address;
    uint32_t line;
    const char *file;
};

struct jit_unwinding {
    const uint8_t *bytes; /* .eh_frame and .eh_frame_hdr */
    uint64_t size, header_size;
    uint64_t mapped_size; /* how much of it follows the code in the process's memory */
    bool is_header_first; /* as the specification has it; V8 and perf have it last */
};

struct jit_record {
    enum jit_record_type type;
    uint64_t time;
    union {
        struct jit_load load;
        struct jit_move move;
        struct jit_debug_info debug_info;
        struct jit_unwinding unwinding;
    };
};

/* Reads the header. The bytes must outlive the dump, which needs no closing. */
MUST_USE struct error *jitdump_open(struct jitdump *dump, const void *bytes, size_t size);

/* The next record of a type named above, up to the one that closes the file. A file that is cut short is no error; a
 * record that contradicts itself is. */
MUST_USE struct error *jitdump_next(struct jitdump *dump, struct jit_record *record);

/* One moment by both clocks. */
struct clock_reading {
    uint64_t cycles, nanoseconds;
};

/* Turns the times of a file that counts cycles into nanoseconds, in place. Any other file stays as it is. */
void jitdump_restamp(void *bytes, size_t size, struct clock_reading earlier, struct clock_reading later);

/* Takes the next entry, which holds from its address up to that of the one after. False when none is left. */
bool jitdump_next_line(struct jit_debug_info *info, struct jit_line *line);
