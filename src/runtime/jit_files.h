/* Finds the files in which a process names its compiled code. Anybody may have put something under their names, so no
 * link is followed, and only a regular file of bounded size is read that is root's, this user's or the process's. */
#pragma once

#include <sys/stat.h>

#include "base/build_id.h"
#include "base/error.h"

enum jit_file_kind {
    JIT_PERF_MAP,
    JIT_DUMP,
    JIT_FILE_KINDS
};

/* Where a file is, or will be. It stays within reach after the process and its namespaces have ended. */
struct jit_place {
    int folder; /* a descriptor, or -1 */
    char *path; /* as the process spells it */
    uid_t owner;
};

/* What the caller knows of the process. */
struct jit_writer {
    int32_t pid;
    const char *dump_path; /* NULL asks for its perf map */
    uid_t likely_owner;    /* for when it has ended */
    const char *symfs;     /* look under this root only; may be NULL */
};

struct jit_place jit_place_open(const struct jit_writer *writer);
void jit_place_close(struct jit_place *place);

struct jit_file {
    char *bytes; /* followed by a zero byte; the caller frees them */
    size_t size;
    time_t changed_at;
};

/* The error's number is ENOENT where there is no such file. */
MUST_USE struct error *jit_place_read(const struct jit_place *place, struct jit_file *file);

/* A hash of the content, which stands for a build id. */
struct build_id jit_file_id(const struct jit_file *file);

/* When a living process began, in seconds of the wall clock; otherwise 0. */
time_t jit_process_start(int32_t pid);

/* The path under which a recording's build-id table lists a kept copy, for the caller to free. */
char *jit_copy_name(enum jit_file_kind kind, int32_t pid);
bool jit_is_copy_name(const char *path);

/* That copy's name in its folder of the build-id cache. */
#define JIT_COPY_MEMBER "jit"

#define LARGEST_JIT_FILE ((size_t)1 << 30)
