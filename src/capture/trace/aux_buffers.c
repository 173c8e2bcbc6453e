#include "capture/trace/aux_buffers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "perfdata/encode.h"

enum {
    SMALLEST_RING = 64 << 10,
    LARGEST_RING = 512 << 10,
    AREA_PER_RING = 8,
};

static struct error *add_buffer(struct aux_buffers *aux, int fd, struct event_scope scope)
{
    const struct aux_options *options = &aux->plan.options;
    struct ring ring = {
        .cpu = scope.cpu,
        .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
        .size = max_u64(SMALLEST_RING, min_u64(options->area_size / AREA_PER_RING, LARGEST_RING)),
    };
    if (ring.fd < 0)
        return error_system(errno, "cannot keep a trace buffer open");
    TRY(ring_map(&ring));
    vec_push(&aux->rings, ring);
    vec_push(&aux->buffers, (struct aux_buffer){.tid = scope.is_cgroup ? ANY_TASK : scope.tid});
    struct aux_buffer *buffer = vec_last(&aux->buffers);
    vec_push(&buffer->feeds, fd);
    return aux_area_map(&buffer->area, &ring, options->area_size, options->takes_snapshots);
}

struct error *aux_buffers_connect(struct aux_buffers *aux, int fd, struct event_scope scope)
{
    for (size_t i = 0; !aux->plan.options.per_thread && i < aux->rings.count; i++) {
        if (aux->rings.items[i].cpu != scope.cpu)
            continue;
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, aux->rings.items[i].fd) != 0)
            return error_system(errno, "cannot connect the trace of task %d to its buffer", scope.tid);
        vec_push(&aux->buffers.items[i].feeds, fd);
        return NULL;
    }
    return add_buffer(aux, fd, scope);
}

void aux_buffers_close(struct aux_buffers *aux)
{
    vec_foreach (buffer, &aux->buffers) {
        aux_area_unmap(&buffer->area);
        vec_free(&buffer->feeds);
    }
    vec_free(&aux->buffers);
    rings_close(&aux->rings);
}

/* The kernel changes the page's lock word before and after it changes the page. */
static struct perf_event_mmap_page steady_copy(const struct perf_event_mmap_page *page)
{
    for (;;) {
        uint32_t version = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
        struct perf_event_mmap_page copy = *page;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (version % 2 == 0 && version == __atomic_load_n(&page->lock, __ATOMIC_RELAXED))
            return copy;
    }
}

static void describe_clock(const struct perf_event_mmap_page *page, struct output *out)
{
    size_t start = encode_begin(out, RECORD_TIME_CONV, 0);
    const uint64_t words[] = {page->time_shift, page->time_mult, page->time_zero, page->time_cycles, page->time_mask};
    output_bytes(out, words, sizeof words);
    output_char(out, (char)page->cap_user_time_zero);
    output_char(out, (char)page->cap_user_time_short);
    encode_end(out, start);
}

void aux_buffers_describe(const struct aux_buffers *aux, struct output *out)
{
    if (!aux->rings.count)
        return;
    struct perf_event_mmap_page page = steady_copy(aux->rings.items[0].control);
    if (page.cap_user_time_zero)
        describe_clock(&page, out);
    size_t start = encode_begin(out, RECORD_AUXTRACE_INFO, 0);
    encode_u32(out, aux->plan.kind->number);
    encode_u32(out, 0);
    encode_u64(out, aux->plan.event->attr.type);
    aux->plan.kind->describe(&aux->plan, &page, out);
    encode_end(out, start);
}

/* Intel PT's time stamps lack their highest byte, which a decoder takes from this. */
static uint64_t read_reference(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

static void take(struct aux_buffers *aux, size_t index, struct aux_span span, struct batch *batch)
{
    struct aux_buffer *buffer = &aux->buffers.items[index];
    struct output *out = &batch->bytes;
    uint64_t padded = align_up(span.size, sizeof(uint64_t));
    size_t start = encode_begin(out, RECORD_AUXTRACE, 0);
    const uint64_t words[] = {padded, span.offset, read_reference()};
    const int32_t place[] = {(int32_t)index, buffer->tid, aux->rings.items[index].cpu, 0};
    output_bytes(out, words, sizeof words);
    output_bytes(out, place, sizeof place);
    encode_end(out, start);
    aux_area_copy(&buffer->area, span, output_reserve(out, padded));
    out->size += span.size;
    output_repeat(out, 0, (long)(padded - span.size));
    vec_push(&batch->traces, (struct batch_trace){start, padded});
    aux_area_release(&buffer->area, span);
}

static void switch_buffer(const struct aux_buffers *aux, const struct aux_buffer *buffer, unsigned long request)
{
    if (aux->is_off)
        return;
    vec_foreach (fd, &buffer->feeds)
        ioctl(*fd, request, 0);
}

/* The kernel disables an event whose area is full, and leaves it to the reader to enable it again. */
static void take_news(struct aux_buffers *aux, struct batch *batch)
{
    for (size_t i = 0; i < aux->buffers.count; i++) {
        struct aux_span span = aux_area_news(&aux->buffers.items[i].area);
        if (span.size) {
            take(aux, i, span, batch);
            switch_buffer(aux, &aux->buffers.items[i], PERF_EVENT_IOC_ENABLE);
        }
    }
}

/* All stop before any is copied, so that they end at one moment. */
static void take_snapshot(struct aux_buffers *aux, struct batch *batch)
{
    vec_foreach (buffer, &aux->buffers)
        switch_buffer(aux, buffer, PERF_EVENT_IOC_DISABLE);
    for (size_t i = 0; i < aux->buffers.count; i++) {
        struct aux_span span = aux_area_snapshot(&aux->buffers.items[i].area, aux->plan.options.snapshot_size);
        if (span.size)
            take(aux, i, span, batch);
    }
    vec_foreach (buffer, &aux->buffers)
        switch_buffer(aux, buffer, PERF_EVENT_IOC_ENABLE);
}

void aux_buffers_drain(struct aux_buffers *aux, struct batch *batch, const struct recording *events)
{
    if (!aux->rings.count)
        return;
    batch_drain(batch, &aux->rings, events);
    if (!aux->plan.options.takes_snapshots)
        take_news(aux, batch);
    else if (aux->wants_snapshot)
        take_snapshot(aux, batch);
    aux->wants_snapshot = false;
}
