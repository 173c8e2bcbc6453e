/* Names the code in a recording's anonymous modules. Each file is read when it is first needed: the copy that the
 * recorder kept, or else the process's own. Any thread may ask, and the answers live as long as the whole. */
#pragma once

#include "runtime/jit_table.h"
#include "timeline/timeline.h"

struct jit_names;

/* All that the arguments point to must outlive it. The owner of the recording's file is trusted with JIT files. */
NEVER_NULL struct jit_names *jit_names_new(const struct recording *recording, const struct search_options *search,
                                           const char *recording_path);
void jit_names_free(struct jit_names *names);

/* The last code at that address in the module's perf map, or NULL. */
const struct jit_code *jit_names_in_map(struct jit_names *names, const struct module *module, uint64_t address);

/* For a live profile, between its rounds: from now on each perf map is looked at anew, once, when it is needed. */
void jit_names_begin_round(struct jit_names *names);

/* What the module's perf map has at that address in this round. The code has no name if there is none yet. */
struct jit_answer jit_names_in_live_map(struct jit_names *names, const struct module *module, uint64_t address);

struct jit_question {
    const struct module *module; /* one with a marker */
    uint64_t address;
    const struct perf_event_attr *attr; /* of the sample, as are the rest */
    int32_t pid;
    uint64_t time;
    const struct cycle_clock *cycle_clock;
};

/* From the module's jitdump file, with times by the recording's clock. The code is NULL where the file says nothing of
 * the address, and has no name where it cannot be told what lay there. */
struct jit_answer jit_names_in_dump(struct jit_names *names, const struct jit_question *question);
