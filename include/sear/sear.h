/* libsear: reads the recordings of sear and perf, and counts events around a region of your own code.
 *
 * Growth. Every struct here is made by the library and reached through a pointer. Later versions may add fields at
 * the end, and values to an enum, so never make or copy one, and give every switch a default.
 *
 * Threads. Any number of handles may be in use at once. Each is used by one thread at a time.
 *
 * The host. The library never prints or exits. It starts no thread or process, installs no signal handler, and changes
 * no limit or environment variable. When memory runs out, the call fails with ENOMEM, its handle can only be closed,
 * and what that held is never given back.
 * Recordings and binaries are mapped, so one that is cut short or written over while it is open can raise SIGBUS or
 * SIGSEGV. What is derived from binaries is cached under $XDG_CACHE_HOME/sear or ~/.cache/sear. */
#ifndef SEAR_SEAR_H
#define SEAR_SEAR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEAR_VERSION_MAJOR 0
#define SEAR_VERSION_MINOR 1
#define SEAR_VERSION_PATCH 0
#define SEAR_VERSION_NUMBER (SEAR_VERSION_MAJOR * 10000 + SEAR_VERSION_MINOR * 100 + SEAR_VERSION_PATCH)

/* The SEAR_VERSION_NUMBER of the library that is running. If it is lower than the header's, fields may be missing. */
unsigned sear_version(void);

/* ---- Errors. A function that can fail returns NULL on success, or an error for the caller to free. */

struct sear_error {
    const char *message; /* what happened and why, for people: the wording may change */
    const char *hint;    /* what to do, or NULL; it may name a flag of the sear command */
    int number;          /* the errno behind it, or 0 */
};

/* Accepts NULL. */
void sear_error_free(const struct sear_error *error);

/* ---- Recordings. Names come from the profiled program. They hold no control characters, but may not be UTF-8. */

struct sear_recording;

enum sear_recording_flag {
    SEAR_ANY_OWNER = 1,   /* accept a file that belongs to neither root nor this user, as `sear report -f` does */
    SEAR_SYMBOLS_ONLY = 2 /* no inlined functions, files or lines, which is faster */
};

enum sear_frame_kind {
    SEAR_FRAME_USER = 0,
    SEAR_FRAME_KERNEL = 1,
    SEAR_FRAME_JIT = 2, /* in memory that has no file */
    SEAR_FRAME_PYTHON = 3,
    SEAR_FRAME_TRUNCATED = 4, /* stands for frames that could not be found */
    SEAR_FRAME_STATE = 5      /* stands for time that was not sampled: "[blocked]", "[runnable]" and the like */
};

/* A place in a function. It and its strings live until the recording is closed. */
struct sear_frame {
    const char *function; /* demangled; NULL if unknown */
    const char *module;   /* the path of the binary or script, or a name such as "[vdso]"; NULL if there is none */
    const char *file;     /* of the source; NULL if unknown */
    uint32_t line;        /* 0 if unknown */
    enum sear_frame_kind kind;
    uint64_t address; /* in native code: as in the module's symbol table, or its offset if the module is missing */
    bool is_inlined;  /* into the next frame of the stack */
};

/* It and its array of frames live until the visitor returns; its strings, until the recording is closed. */
struct sear_sample {
    const char *event;
    uint64_t weight;       /* how many events it stands for; nanoseconds for cpu-clock, task-clock and offcpu-time */
    uint64_t time_ns;      /* 0 if not recorded */
    int32_t pid, tid, cpu; /* -1 if not recorded */
    const char *thread;    /* its name at that time, or ":TID" */

    /* The sampled function first, then its callers if the recording has them. The depth is at least 1. */
    const struct sear_frame *const *frames;
    size_t depth;
};

/* Opens perf.data in any of its forms: file, pipe, directory or compressed. "-" is standard input.
 * The flags are any of enum sear_recording_flag. On failure, *out is NULL. */
const struct sear_error *sear_recording_open(const char *path, unsigned flags, struct sear_recording **out);

/* Accepts NULL. */
void sear_recording_close(struct sear_recording *recording);

/* Returns whether to go on. It must not close the recording, nor leave by an exception or longjmp. */
typedef bool sear_visitor(const struct sear_sample *sample, void *context);

/* Calls `visit` on this thread for each sample, in time order. A recording is walked once; to go again, open it again.
 * To stop early is no failure. Damage may be found after some samples have been visited. */
const struct sear_error *sear_recording_walk(struct sear_recording *recording, sear_visitor *visit, void *context);

/* The samples that the kernel dropped while recording. Known after a whole walk. */
uint64_t sear_recording_lost_samples(const struct sear_recording *recording);

/* What makes the samples less than the truth, such as a file that is cut short or a binary that has changed.
 * NULL past the last one. The walk adds to them, and they live until the recording is closed. */
const char *sear_recording_warning(const struct sear_recording *recording, size_t index);

/* ---- Counters. They count the thread that opened them, whichever thread starts and stops them. */

struct sear_counters;

enum sear_counters_flag {
    SEAR_INHERIT = 1 /* also count the threads and processes that this thread starts from now on */
};

enum sear_count_state {
    SEAR_COUNT_EXACT = 0,
    SEAR_COUNT_SCALED = 1,      /* it took turns with other events, so the value is an estimate */
    SEAR_COUNT_NOT_COUNTED = 2, /* it got no turn, or no region has ended yet */
    SEAR_COUNT_UNAVAILABLE = 3  /* this machine or this user cannot count it */
};

/* It lives until the counters are closed, and each stop changes it. */
struct sear_count {
    const char *event; /* with ":u" added where only user space may be counted */
    const char *unit;  /* of the value: "msec" for the clocks, and "" for a plain number */
    double value;      /* NaN unless the state is exact or scaled */
    double coverage;   /* the share of the region in which it was counted, from 0 to 1 */
    enum sear_count_state state;
    const char *reason; /* why it is unavailable; otherwise NULL */
};

/* Opens the events of a list in the syntax of `sear stat -e`, such as "page-faults,{cycles,instructions}". They are not
 * started. An event that the machine lacks is no failure. Each takes a file descriptor, which is closed on exec.
 * The flags are any of enum sear_counters_flag. On failure, *out is NULL. */
const struct sear_error *sear_counters_open(const char *events, unsigned flags, struct sear_counters **out);

/* Accepts NULL. */
void sear_counters_close(struct sear_counters *counters);

/* Begins a region, which counts from zero. Within a region it does nothing. */
void sear_counters_start(struct sear_counters *counters);

/* Ends the region, and makes the counts those of that region. */
const struct sear_error *sear_counters_stop(struct sear_counters *counters);

/* The counts in the order of the list, and NULL past the last one. A wildcard gives a count for each event that it
 * matches, and a hardware event of a hybrid processor one for each kind of core. */
const struct sear_count *sear_counters_get(const struct sear_counters *counters, size_t index);

#ifdef __cplusplus
}
#endif

#endif
