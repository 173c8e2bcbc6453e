/* What each thread was called and what it had mapped, at every moment of a recording.
 *
 * A moment is any number that never decreases from record to record: a time, or a count of records.
 * The past never changes. Any number of threads may query the timeline while none adds to it. */
#pragma once

#include "binary/kernel.h"
#include "perfdata/record.h"
#include "perfdata/recording.h"
#include "timeline/containers.h"
#include "timeline/cycle_clock.h"
#include "timeline/space.h"

struct timeline;

enum {
    TIMELINE_MEMORY = 1 << 14
};

/* A thread over the moments from `since` up to, but without, `until`. */
struct thread_state {
    const char *comm;      /* interned and free of control characters; NULL if the recording has none */
    const char *last_comm; /* the last name that is known for the thread */
    const struct space *space;
    /* The first space, of any process, with the same executable mappings. What is cached by it serves them all. */
    const struct space *code;
    const struct space *kernel_space;
    const struct space *guest_space; /* of the guest kernel, for samples in guest mode */
    int32_t pid;
    bool has_executed;                 /* the recording holds an exec of this thread */
    uint32_t first_mapping_of_program; /* a mapping with a lower number was made before that exec */
    uint32_t epoch;                    /* of the spaces: see timeline_epoch */
    uint64_t since, until;             /* UINT64_MAX until the next record is added */
};

/* The recording supplies build ids and the architecture. Both arguments must outlive the timeline.
 * A live timeline takes hold of each executable file as soon as it is mapped, through the process if need be.
 * It may run for ever, so it forgets the past that lies more than TIMELINE_MEMORY records back. */
struct timeline *timeline_new(const struct recording *recording, const struct search_options *search, bool live);
void timeline_free(struct timeline *timeline);

/* From now on a thread is forgotten at its EXIT record, and is not known by a name before it gets it.
 * That is how `perf script` sees a recording. */
void timeline_forgo_hindsight(struct timeline *timeline);

/* Whether timeline_add has a use for records of that type. */
bool timeline_wants(uint32_t type);

/* The record holds from that moment on. A moment earlier than the last one counts as the last one. */
MUST_USE struct error *timeline_add(struct timeline *timeline, const struct record *record, uint64_t moment);

/* An unknown thread has no name, and the space of its process. */
struct thread_state timeline_thread(const struct timeline *timeline, int32_t pid, int32_t tid, uint64_t moment);

size_t timeline_module_count(const struct timeline *timeline);
struct module *timeline_module(const struct timeline *timeline, size_t index);

const struct kernel_identity *timeline_kernel(const struct timeline *timeline);
const struct cycle_clock *timeline_cycle_clock(const struct timeline *timeline);
const struct containers *timeline_containers(const struct timeline *timeline);

/* The module of MARK_TRUNCATED, which every timeline has. */
struct module *timeline_truncation(const struct timeline *timeline);

/* It grows whenever a live timeline forgets. Then every space and mapping moves, and their addresses are used again,
 * so whatever is cached by them must go. Modules and names stay. */
uint32_t timeline_epoch(const struct timeline *timeline);

/* Whether the recording holds MARK_UNWOUND. */
bool timeline_is_unwound(const struct timeline *timeline);

/* Whether the recording has named any Python frame, or the lack of one. */
bool timeline_has_python(const struct timeline *timeline);

/* Whether any module has a jit_marker. */
bool timeline_has_jit_dumps(const struct timeline *timeline);

/* What a mark stands for, or NULL: timeline/marked_lines.h. */
const struct marked_line *timeline_python_line(const struct timeline *timeline, uint64_t address);
