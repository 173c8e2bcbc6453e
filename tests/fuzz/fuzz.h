/* The fuzz targets. Each gives untrusted bytes to one parser, and uses all that comes out of it.
 * They write no file. The files that an input names are looked for under FUZZ_ROOT. */
#pragma once

#include "base/error.h"

#define FUZZ_ROOT "root"

/* libFuzzer's interface. The argument --target=NAME chooses the target. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

typedef void fuzz_target(const uint8_t *bytes, size_t size);

fuzz_target fuzz_recording_file, fuzz_recording_pipe, fuzz_tools, fuzz_trace, fuzz_stacks;
fuzz_target fuzz_elf, fuzz_zlib, fuzz_btf, fuzz_kallsyms;
fuzz_target fuzz_jitdump, fuzz_perf_map, fuzz_python;
fuzz_target fuzz_events, fuzz_probe, fuzz_config;

/* The path of a file in memory that holds the bytes until the next call. */
const char *fuzz_file(const uint8_t *bytes, size_t size);

/* A copy that is followed by a zero byte, for the caller to free. */
NEVER_NULL char *fuzz_text(const uint8_t *bytes, size_t size);

/* These read every byte, so that a sanitizer sees a bad pointer or a missing end. The text may be NULL. */
void fuzz_use_bytes(const void *bytes, size_t size);
void fuzz_use_text(const char *text);

/* Whether it is an error, which it frees. */
bool fuzz_failed(struct error *error);

/* Ends the program if a promise is broken. */
void fuzz_require(bool condition, const char *promise);
