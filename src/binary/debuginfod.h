/* Downloads files by build id from debuginfod servers, through libdebuginfod and its cache. The library is loaded by
 * the first download. */
#pragma once

#include <stdatomic.h>

#include "binary/elf_file.h"

/* Stands for the servers that DEBUGINFOD_URLS names. */
#define DEBUGINFOD_SYSTEM "system"

/* A zeroed one downloads nothing. There is nothing to free, and the fields are private. */
struct debuginfod {
    const struct notifier *notifier;
    uint64_t patience_ms;
    _Atomic uint64_t wasted_ms;
    atomic_bool is_on;
};

enum download_kind {
    DOWNLOAD_EXECUTABLE,
    DOWNLOAD_DEBUG_FILE /* dwz's files too */
};

/* `urls` is a list with blanks between, or DEBUGINFOD_SYSTEM; NULL, "" and "off" name no server.
 * The library takes its settings from the environment, so this changes that: call it while no other thread runs,
 * and after starting any command of the user's. */
void debuginfod_enable(struct debuginfod *servers, const char *urls, const struct notifier *notifier);

static inline bool debuginfod_is_on(const struct debuginfod *servers)
{
    return servers && servers->is_on;
}

/* The file with that very build id, or NULL. Its path lies in the library's cache. The name is for messages.
 * Once the servers have failed or been too slow, it warns and asks no more. Accepts NULL, and any thread may call it.
 */
struct elf_file *debuginfod_fetch(struct debuginfod *servers, enum download_kind kind, const struct build_id *id,
                                  const char *name);
