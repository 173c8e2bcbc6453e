#include "runtime/python_exposure.h"

#include <errno.h>

#include "base/clock.h"

void python_exposure_add(struct python_exposure *exposure, uint64_t start, uint64_t end)
{
    vec_push(&exposure->spans, (struct python_span){.address = start, .size = end - start});
}

void python_exposure_imitate(struct python_exposure *exposure, const struct python_exposure *model)
{
    exposure->spans.count = 0;
    vec_foreach (span, &model->spans)
        vec_push(&exposure->spans, *span);
}

void python_exposure_take(struct python_exposure *exposure, const struct python_memory *memory)
{
    size_t size = 0;
    vec_foreach (span, &exposure->spans)
        size += span->size;
    vec_reserve(&exposure->bytes, size);
    size = 0;
    vec_foreach (span, &exposure->spans) {
        span->bytes = exposure->bytes.items + size;
        size += span->size;
    }
    uint64_t start = monotonic_ns();
    bool is_whole =
        memory->read(memory->context, exposure->spans.items, exposure->spans.count) == exposure->spans.count;
    exposure->start_ns = is_whole ? start : 0;
    exposure->end_ns = is_whole ? monotonic_ns() : 0;
}

/* NULL if the span does not hold them all. */
static const uint8_t *find_bytes(const struct python_span *span, uint64_t address, size_t size)
{
    uint64_t offset = address - span->address;
    return offset < span->size && size <= span->size - offset ? (const uint8_t *)span->bytes + offset : NULL;
}

bool python_exposure_shows(const struct python_exposure *exposure, uint64_t address, const void *bytes, size_t size)
{
    bool is_found = false;
    for (size_t i = 0; exposure->end_ns && i < exposure->spans.count; i++) {
        const uint8_t *copy = find_bytes(&exposure->spans.items[i], address, size);
        if (copy && memcmp(copy, bytes, size) != 0)
            return false;
        is_found |= copy != NULL;
    }
    return is_found;
}

/* The search goes on from `next`, so that what was copied twice, to see whether it changes, is given out in order. */
static bool fill(const struct python_exposure *exposure, const struct python_span *wanted, size_t *next)
{
    for (size_t i = 0; exposure->end_ns && i < exposure->spans.count; i++) {
        const struct python_span *span = &exposure->spans.items[(*next)++ % exposure->spans.count];
        const uint8_t *copy = find_bytes(span, wanted->address, wanted->size);
        if (copy) {
            memcpy(wanted->bytes, copy, wanted->size);
            return true;
        }
    }
    return false;
}

static size_t read_copy(void *exposure, const struct python_span *spans, size_t count)
{
    size_t filled = 0, next = 0;
    while (filled < count && fill(exposure, &spans[filled], &next))
        filled++;
    errno = EFAULT;
    return filled;
}

struct python_memory python_exposure_memory(struct python_exposure *exposure)
{
    return (struct python_memory){read_copy, exposure};
}

void python_exposure_free(struct python_exposure *exposure)
{
    vec_free(&exposure->spans);
    vec_free(&exposure->bytes);
}
