#include "fuzz/fuzz.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/text.h"

#define TARGET_OPTION "--target="

/* Several names share a function where they differ only in their seeds. */
static const struct {
    const char *name;
    fuzz_target *run;
} targets[] = {
    {"file", fuzz_recording_file},
    {"pipe", fuzz_recording_pipe},
    {"tools", fuzz_tools},
    {"spe", fuzz_trace},
    {"pt", fuzz_trace},
    {"folded", fuzz_stacks},
    {"script", fuzz_stacks},
    {"pprof", fuzz_stacks},
    {"elf", fuzz_elf},
    {"go", fuzz_elf},
    {"zlib", fuzz_zlib},
    {"btf", fuzz_btf},
    {"kallsyms", fuzz_kallsyms},
    {"jitdump", fuzz_jitdump},
    {"perf-map", fuzz_perf_map},
    {"python", fuzz_python},
    {"events", fuzz_events},
    {"probe", fuzz_probe},
    {"config", fuzz_config},
};

/* Nothing can be made under /dev/null, so there is no cache, and no input leaves anything for the next. */
static const char *const environment[][2] = {
    {"HOME", "/dev/null"},        {"XDG_CACHE_HOME", "/dev/null"},  {"PERF_BUILDID_DIR", "/dev/null"},
    {"PERF_CONFIG", "/dev/null"}, {"DEBUGINFOD_URLS", ""},          {"SEAR_THREADS", "1"},
    {"PERF_CPUID", "none"},       {"SYSFS_PATH", FUZZ_ROOT "/sys"}, {"TRACEFS_PATH", FUZZ_ROOT "/tracing"},
};

/* libFuzzer passes no context. */
static struct {
    fuzz_target *target;
    int fd;
    char path[32];
} chosen;

void fuzz_require(bool condition, const char *promise)
{
    if (condition)
        return;
    fprintf(stderr, "fuzz: it does not hold that %s\n", promise);
    abort();
}

const char *fuzz_file(const uint8_t *bytes, size_t size)
{
    fuzz_require(ftruncate(chosen.fd, 0) == 0 && pwrite(chosen.fd, bytes, size, 0) == (ssize_t)size,
                 "the input fits in memory");
    return chosen.path;
}

char *fuzz_text(const uint8_t *bytes, size_t size)
{
    return memcpy(xcalloc(size + 1, 1), bytes, size);
}

void fuzz_use_bytes(const void *bytes, size_t size)
{
    if (size)
        free(xmemdup(bytes, size));
}

void fuzz_use_text(const char *text)
{
    if (text)
        free(xstrdup(text));
}

bool fuzz_failed(struct error *error)
{
    if (!error)
        return false;
    fuzz_require(error->message[0], "an error has a message");
    error_free(error);
    return true;
}

static fuzz_target *find_target(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
        if (text_equals(name, targets[i].name))
            return targets[i].run;
    return NULL;
}

int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter) */
{
    for (int i = 1; i < *argc; i++)
        if (text_starts_with((*argv)[i], TARGET_OPTION))
            chosen.target = find_target((*argv)[i] + strlen(TARGET_OPTION));
    fuzz_require(chosen.target != NULL, TARGET_OPTION "NAME names a target");
    for (size_t i = 0; i < ARRAY_SIZE(environment); i++)
        setenv(environment[i][0], environment[i][1], true);
    chosen.fd = memfd_create("input", MFD_CLOEXEC);
    snprintf(chosen.path, sizeof chosen.path, "/proc/self/fd/%d", chosen.fd);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    chosen.target(bytes, size);
    return 0;
}
