/* perf's build-id cache, which keeps what a recording needs after the files themselves have changed:
 *
 *     DIR/usr/bin/true/ID/elf    DIR/[vdso]/ID/vdso    DIR/[kernel.kallsyms]/ID/kallsyms
 *     DIR/.build-id/I/D -> ../../usr/bin/true/ID
 *
 * A NULL directory means $PERF_BUILDID_DIR, or else ~/.debug. Files appear whole or not at all, and adding one that is
 * already there costs a few system calls. */
#pragma once

#include "binary/locate.h"

/* Adds a binary under the path that the recording knows it by, or "[vdso]". Its file may have been deleted.
 * One without a build id is left out. */
MUST_USE struct error *buildid_cache_add_binary(const char *directory, const char *path, const struct binary *binary);

/* The same for a module of a recording, which may have a fingerprint in place of a build id. */
MUST_USE struct error *buildid_cache_add_module(const char *directory, const struct binary_identity *identity,
                                                const struct binary *binary);

/* Adds its separate debug file, if the options find one. */
MUST_USE struct error *buildid_cache_add_debug_file(const char *directory, const char *path,
                                                    const struct binary *binary, const struct search_options *options);

/* Adds anything else that a recording lists under that path and id. */
MUST_USE struct error *buildid_cache_add_bytes(const char *directory, const char *path, const struct build_id *id,
                                               const char *member, const void *bytes, size_t size);

/* Adds the running kernel's kallsyms, unless its addresses are hidden from this user. */
MUST_USE struct error *buildid_cache_add_kallsyms(const char *directory);

/* The directory in use, for the caller to free. NULL if the user has no home. */
char *buildid_cache_root(const char *directory);

/* The default one, or an error that says how to name one. */
MUST_USE struct error *buildid_cache_require_root(char **root);

/* Where the member ("elf", "debug", "vdso", "kallsyms") would be, for the caller to free. NULL if the id is unknown
 * or the user has no home. */
char *buildid_cache_path(const char *directory, const struct build_id *id, const char *member);

/* The build-id cache that the options choose, for the caller to free. May be NULL. */
char *search_cache_directory(const struct search_options *options);

/* That member of it, for the caller to free. May be NULL. */
char *search_cached_path(const struct search_options *options, const struct build_id *id, const char *member);
