/* While recording: keeps copies of perf maps and jitdump files in the build-id cache, since the next run of a program
 * may overwrite them, and those in a container vanish with it. */
#pragma once

#include "runtime/jit_files.h"
#include "runtime/jitdump.h"
#include "timeline/timeline.h"

struct watched_jit_file {
    struct jit_place place;
    enum jit_file_kind kind;
    int32_t pid;
    time_t started_at; /* the process; 0 if unknown */
    struct clock_reading seen_at;
};

/* A zeroed one has seen nothing. */
struct jit_keeper {
    VEC(struct watched_jit_file) files;
    struct map folders; /* descriptors plus one, by device and inode; the files' places borrow them */
    size_t modules_seen;
};

/* Takes hold of the places that the modules since the last call point to. Call it while their processes still live. */
void jit_keeper_watch(struct jit_keeper *keeper, const struct timeline *timeline);

/* Makes the copies, and lists them in the recording's build-id table. A failure is a warning. */
void jit_keeper_store(const struct jit_keeper *keeper, const char *cache_directory, struct recording *recording,
                      const struct notifier *notifier);

void jit_keeper_free(struct jit_keeper *keeper);
