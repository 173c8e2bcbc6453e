/* What the decoder of one kind of hardware trace is given, may ask, and gives back.
 * Each buffer has a decoder of its own. They run at once, and may move between threads from one step to the next. */
#pragma once

#include "base/output.h"
#include "perfdata/sample.h"
#include "timeline/cycle_clock.h"
#include "trace/options.h"

/* What holds for all buffers of a recording. */
struct trace_setup {
    const struct trace_options *options;
    const struct recording *recording;
    const uint64_t *info; /* the words of the AUXTRACE_INFO record after its type; the first is the PMU's type */
    size_t info_count;
    const struct event *event; /* the first of that PMU */
    struct cycle_clock clock;  /* from the TIME_CONV record */
    bool is_timeless;          /* by the option, or as trace_kind.has_time says: all times are ignored */
};

/* The payload of one AUXTRACE record, with any padding. */
struct trace_piece {
    const uint8_t *bytes;
    size_t size;
    uint64_t offset, reference; /* as the record gives them */
    bool follows_loss;          /* an AUX record says that the trace was cut where the piece before it ends */
};

/* The trace of one CPU or of one thread. It outlives its decoder. */
struct trace_buffer {
    const struct trace_setup *setup;
    uint32_t number;
    int32_t cpu, tid; /* -1 for any */
    const struct trace_piece *pieces;
    size_t piece_count;

    const struct trace_context *context; /* private */
};

/* ---- Questions. Times are the recording's nanoseconds; a timeless trace asks with any time. ---- */

struct trace_thread {
    int32_t pid, tid;      /* -1 if unknown */
    uint64_t since, until; /* the answer holds for the times from `since` up to, but without, `until` */
    uint32_t moves;        /* how often it has changed its CPU by then */
};

/* The buffer's own thread, or who ran on its CPU by the switch and ITRACE_START records. */
struct trace_thread trace_thread_at(const struct trace_buffer *buffer, uint64_t time);

/* The process of a thread that the trace itself names, or -1. */
int32_t trace_process_of(const struct trace_buffer *buffer, int32_t tid);

/* Bytes that live as long as the buffer. Equal pointers mean equal code. */
struct trace_code {
    const uint8_t *bytes; /* of `start` */
    uint64_t start, end;  /* addresses around the one asked for */
    uint64_t since, until;
    bool is_64_bit;

    const void *missing_file; /* where a file is mapped but not found: the same pointer for the same file */
    bool came_with_process;   /* of that file: it is the kernel, or was mapped before the vDSO */
};

/* The code at an address of the thread's process or of the kernel. False if nothing is mapped there or its file is
 * not found; `since` and `until` are set even then. It takes no lock, but is worth caching. */
bool trace_code_at(const struct trace_buffer *buffer, const struct trace_thread *thread, uint64_t time,
                   uint64_t address, struct trace_code *out);

/* ---- Results. ---- */

/* In the order in which perf adds them to a recording. */
enum trace_event {
    TRACE_L1D_MISS,
    TRACE_L1D_ACCESS,
    TRACE_LLC_MISS,
    TRACE_LLC_ACCESS,
    TRACE_TLB_MISS,
    TRACE_TLB_ACCESS,
    TRACE_BRANCH_MISS,
    TRACE_REMOTE_ACCESS,
    TRACE_MEMORY,
    TRACE_BRANCHES,
    TRACE_INSTRUCTIONS,
    TRACE_CYCLES,
    TRACE_TRANSACTIONS,
    TRACE_PTWRITE, /* this and the later ones have raw data */
    TRACE_CBR,
    TRACE_PSB,
    TRACE_MWAIT,
    TRACE_PWRE,
    TRACE_EXSTOP,
    TRACE_PWRX,
    TRACE_EVENT_COUNT
};

/* What kind of branch a sample is, with the numbers of perf's dlfilter interface. */
enum trace_flag {
    TRACE_FLAG_BRANCH = 1 << 0,
    TRACE_FLAG_CALL = 1 << 1,
    TRACE_FLAG_RETURN = 1 << 2,
    TRACE_FLAG_CONDITIONAL = 1 << 3,
    TRACE_FLAG_SYSCALL = 1 << 4,
    TRACE_FLAG_ASYNC = 1 << 5,
    TRACE_FLAG_INTERRUPT = 1 << 6,
    TRACE_FLAG_TX_ABORT = 1 << 7,
    TRACE_FLAG_BEGIN = 1 << 8,
    TRACE_FLAG_END = 1 << 9,
    TRACE_FLAG_IN_TX = 1 << 10,
    TRACE_FLAG_VM_ENTRY = 1 << 11,
    TRACE_FLAG_VM_EXIT = 1 << 12
};

enum {
    LONGEST_INSTRUCTION = 15
};

/* What a sample of a trace tells beyond the fields of a SAMPLE record. */
struct trace_detail {
    uint32_t instructions, cycles; /* since the last sample that had them, for the ipc field; or 0 */
    uint16_t flags;
    uint16_t depth;           /* of calls; a decoder leaves this and the next 0 */
    uint32_t stretch;         /* another for each buffer, and after each gap in one */
    uint8_t instruction_size; /* 0 if unknown */
    uint8_t instruction[LONGEST_INSTRUCTION];
};

struct trace_sample {
    enum trace_event event;
    uint8_t cpumode;
    int32_t pid, tid, cpu;
    uint64_t time, ip, addr, period;
    uint64_t data_source, weight, physical_address;
    struct trace_detail detail;

    /* Each is stored only if the event has it. */
    const uint64_t *branches; /* from, to and flags of each, the latest first */
    const void *raw;
    uint32_t branch_count, raw_size;
};

/* perf's numbers. */
enum trace_error_code {
    TRACE_ERROR_BAD_PACKET = 3,
    TRACE_ERROR_NO_CODE = 5,
    TRACE_ERROR_MISMATCH = 6,
    TRACE_ERROR_OVERFLOW = 7,
    TRACE_ERROR_LOST = 8,
    TRACE_ERROR_ENDLESS_LOOP = 10
};

struct trace_error {
    enum trace_error_code code;
    int32_t pid, tid, cpu;
    uint64_t time, ip;
    const char *message;
};

/* Takes what a decoder finds, and keeps it in that order. It drops what the options do not ask for: samples of other
 * events, errors and log lines. Which branches `c` and `r` leave is the decoder's matter. */
struct trace_sink;

void trace_emit_sample(struct trace_sink *sink, const struct trace_sample *sample);
void trace_emit_error(struct trace_sink *sink, const struct trace_error *error);

/* One line, without its newline. It goes before whatever is emitted next. */
void trace_emit_log(struct trace_sink *sink, const char *format, ...) PRINTF_LIKE(2, 3);

/* What is emitted from now on takes its place among other buffers and the ordinary records by this time, and no longer
 * by its own. An ordinary record of the same time comes first. */
void trace_order_at(struct trace_sink *sink, uint64_t time);

/* The step should return soon. Emitting still works. */
bool trace_sink_is_full(const struct trace_sink *sink);

/* ---- A kind of trace: one line of the table in trace/kinds.c. ---- */

struct trace_kind {
    /* Whether the trace has time stamps that can be turned into the recording's. */
    bool (*has_time)(const struct trace_setup *setup);

    /* A bit for each trace_event that the options make of it, and what their samples hold besides ip, thread, period,
     * time, CPU, call chain, branch stack and raw data. */
    uint32_t (*events)(const struct trace_setup *setup);
    uint64_t sample_type;

    bool takes_samples;   /* of single operations, and does not follow the flow of control */
    bool reports_losses;  /* each AUX record that says "truncated" gives an error, which the decoder need not emit */
    const char *log_name; /* of the file for `d`, or NULL */

    /* It fails only if no trace of the kind can be decoded. Damage in a trace gives trace_emit_error. */
    struct error *(*open)(const struct trace_buffer *buffer, void **decoder);

    /* Decodes until the sink is full. False once the trace has ended. */
    bool (*step)(void *decoder, struct trace_sink *sink);
    void (*close)(void *decoder);

    /* What -D prints for the payload of one AUXTRACE record, from the line ". ... NAME data: size N bytes" on. */
    void (*dump)(struct output *out, const uint8_t *bytes, size_t size);

    /* The same for the words of the AUXTRACE_INFO record after its type. */
    void (*dump_info)(struct output *out, struct cursor *in);
};
