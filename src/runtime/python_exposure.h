/* Chosen parts of a process's memory, copied in one system call, for a reader to work through afterwards. */
#pragma once

#include "base/vec.h"
#include "runtime/python_memory.h"

/* A zeroed one is empty. */
struct python_exposure {
    VEC(struct python_span) spans;
    VEC(uint8_t) bytes;
    uint64_t start_ns, end_ns; /* of the copying, by CLOCK_MONOTONIC; 0 if it failed */
};

/* Adds to what the next copying covers. */
void python_exposure_add(struct python_exposure *exposure, uint64_t start, uint64_t end);

/* Makes it cover what the model does. */
void python_exposure_imitate(struct python_exposure *exposure, const struct python_exposure *model);

void python_exposure_take(struct python_exposure *exposure, const struct python_memory *memory);

/* Whether those bytes were copied, and were the same each time. */
bool python_exposure_shows(const struct python_exposure *exposure, uint64_t address, const void *bytes, size_t size);

/* The memory as it was copied. What was not cannot be read. */
struct python_memory python_exposure_memory(struct python_exposure *exposure);

void python_exposure_free(struct python_exposure *exposure);
