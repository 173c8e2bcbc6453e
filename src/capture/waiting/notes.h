/* What the thread that drains the rings learns about waiting threads. Each note travels in a batch like a record of the
 * waiting event, in time order with the kernel's own, and none reaches the file. */
#pragma once

#include "unwind/unwind.h"

/* No kernel record has this type. */
#define RECORD_WAITING_NOTE 0x5ea2

enum waiting_note_kind {
    NOTE_TIME,      /* only that time has passed */
    NOTE_START,     /* switches are reported from now on */
    NOTE_STOP,      /* and no longer */
    NOTE_PRESENT,   /* the thread was there at the start */
    NOTE_GONE,      /* it has ended */
    NOTE_AWAKE,     /* it runs, or could */
    NOTE_STACK,     /* it was blocked when the reading began; the copy of its stack follows the note */
    NOTE_SAMPLE,    /* its Python frames were read for the sample of its last switch, which follows the note */
    NOTE_RUN_DELAY, /* how long it has stood in run queues in all its life */
};

/* Its time in the batch is that of the end of the reading. */
struct waiting_note {
    struct perf_event_header header;
    enum waiting_note_kind kind;
    int32_t pid, tid;
    uint64_t began_at;
    uint64_t registers[2]; /* the stack pointer, and the address */
    uint64_t run_delay;
};

static inline struct sample_fields waiting_note_as_sample(const struct waiting_note *note, const uint8_t *copy,
                                                          size_t copy_size)
{
    return (struct sample_fields){
        .ip = note->registers[1],
        .time = note->began_at,
        .pid = note->pid,
        .tid = note->tid,
        .cpumode = PERF_RECORD_MISC_USER,
        .user_registers = {PERF_SAMPLE_REGS_ABI_64, unwind_place_mask(ARCH_HOST), note->registers},
        .user_stack = copy,
        .user_stack_size = (uint32_t)copy_size,
    };
}
