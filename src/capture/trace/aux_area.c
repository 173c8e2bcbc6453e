#include "capture/trace/aux_area.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

struct error *aux_area_map(struct aux_area *area, const struct ring *ring, uint64_t size, bool is_overwritten)
{
    *area = (struct aux_area){.control = ring->control, .size = size};
    uint64_t offset = (uint64_t)sysconf(_SC_PAGESIZE) + ring->size;
    ring->control->aux_offset = offset;
    ring->control->aux_size = size;
    void *bytes = mmap(NULL, size, PROT_READ | (is_overwritten ? 0 : PROT_WRITE), MAP_SHARED, ring->fd, (off_t)offset);
    if (bytes == MAP_FAILED)
        return error_hint(error_system(errno, "cannot get a trace buffer of %" PRIu64 " KiB", size / 1024),
                          "Give a smaller one with -m ,SIZE, or raise `ulimit -l` or kernel.perf_event_mlock_kb.");
    area->bytes = bytes;
    return NULL;
}

void aux_area_unmap(struct aux_area *area)
{
    if (area->bytes)
        munmap((void *)TAKE(area->bytes), area->size);
}

static uint64_t head_of(const struct aux_area *area)
{
    return __atomic_load_n(&area->control->aux_head, __ATOMIC_ACQUIRE);
}

static struct aux_span span_before(uint64_t end, uint64_t size)
{
    return (struct aux_span){end - size, size};
}

struct aux_span aux_area_news(const struct aux_area *area)
{
    uint64_t head = head_of(area);
    return span_before(head, min_u64(head - area->taken, area->size));
}

void aux_area_copy(const struct aux_area *area, struct aux_span span, void *to)
{
    uint64_t start = span.offset & (area->size - 1);
    uint64_t until_end = min_u64(span.size, area->size - start);
    memcpy(to, area->bytes + start, until_end);
    memcpy((uint8_t *)to + until_end, area->bytes, span.size - until_end);
}

/* The head of such an area may be a mere offset into it, which does not tell how often the trace has gone round.
 * If it has, it has overwritten the landmark, which at first is the zeros at the area's end. */
struct aux_span aux_area_snapshot(const struct aux_area *area, uint64_t limit)
{
    uint8_t found[AUX_LANDMARK_SIZE];
    aux_area_copy(area, span_before(area->taken, sizeof found), found);
    uint64_t advance = (head_of(area) - area->taken) & (area->size - 1);
    if (memcmp(found, area->landmark, sizeof found) != 0 && advance <= area->size - sizeof found)
        advance += area->size;
    return span_before(area->taken + advance, min_u64(advance, limit));
}

void aux_area_release(struct aux_area *area, struct aux_span span)
{
    area->taken = span.offset + span.size;
    aux_area_copy(area, span_before(area->taken, sizeof area->landmark), area->landmark);
    __atomic_store_n(&area->control->aux_tail, area->taken, __ATOMIC_RELEASE);
}
