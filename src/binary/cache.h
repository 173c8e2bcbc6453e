/* Data that sear derived from a binary or a kernel, kept for the next run under $XDG_CACHE_HOME/sear or
 * ~/.cache/sear. It is private to the user, and nothing fails without it. Any thread or process may use it.
 * Past 512 MiB, the entries that have gone unused for longest are removed. */
#pragma once

#include <sys/uio.h>

#include "base/macros.h"

struct cache_key {
    const char *kind;     /* a word for the file's name, such as "kallsyms" */
    uint32_t version;     /* of the content's format */
    const void *identity; /* all that the content depends on, with no undefined padding; compared exactly */
    size_t identity_size;
};

/* A zeroed one has nothing to release. */
struct cache_entry {
    const uint8_t *bytes; /* aligned to eight, as long as they were stored, and otherwise untrusted */
    size_t size;
    void *mapping;
    size_t mapping_size;
};

/* Maps the entry. False if there is none. */
bool cache_load(const struct cache_key *key, struct cache_entry *out);
void cache_release(struct cache_entry *entry);

/* Stores the parts end to end. The entry appears whole or not at all. */
void cache_store(const struct cache_key *key, const struct iovec *parts, size_t count);
