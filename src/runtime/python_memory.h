/* The memory of a process that goes on running while it is read. Nothing in it can be trusted. */
#pragma once

#include <string.h>
#include <sys/types.h>

#include "base/macros.h"

struct python_span {
    uint64_t address;
    void *bytes;
    size_t size;
};

struct python_memory {
    /* Fills the spans in order, up to the first that it cannot read whole. Returns how many it filled, and sets errno
     * if those are not all. */
    size_t (*read)(void *context, const struct python_span *spans, size_t count);
    void *context;
};

static inline bool python_memory_read(const struct python_memory *memory, uint64_t address, void *bytes, size_t size)
{
    return memory->read(memory->context, &(struct python_span){address, bytes, size}, 1) == 1;
}

/* Of a live process: by process_vm_readv, or else through /proc/PID/mem. Failures show when it is read. */
struct python_memory python_memory_open(pid_t pid);

/* Only for what python_memory_open gave. Accepts a zeroed one. */
void python_memory_close(struct python_memory *memory);

/* What a thread's own pid namespace calls it. `tid` itself where that is ours, or cannot be told. */
pid_t python_memory_inner_tid(pid_t pid, pid_t tid);

/* A field of a structure that has been read. The caller knows that the offset lies within it. */
static inline uint64_t python_word_at(const uint8_t *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static inline int32_t python_int_at(const uint8_t *bytes, size_t offset)
{
    int32_t number;
    memcpy(&number, bytes + offset, sizeof number);
    return number;
}
