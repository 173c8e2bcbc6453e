#include "capture/sampling/ring.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/file.h"
#include "capture/urgency.h"
#include "perfdata/sideband.h"

#define USUAL_ALLOWANCE_KIB 516
#define THREAD_NAME_SIZE 16

static uint64_t page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

uint64_t rings_size_limit(size_t cpu_count, const struct permissions *permissions)
{
    struct rlimit limit;
    if (permissions->may_lock_any_memory || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return UINT64_MAX;
    uint64_t allowance = (uint64_t)file_read_number("/proc/sys/kernel/perf_event_mlock_kb", USUAL_ALLOWANCE_KIB) * 1024;
    uint64_t budget = allowance + limit.rlim_cur / cpu_count;
    uint64_t size = page_size();
    while (size * 2 + page_size() <= budget)
        size *= 2;
    return size;
}

struct error *ring_map(struct ring *ring)
{
    void *memory = mmap(NULL, page_size() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (memory == MAP_FAILED) {
        struct error *error = error_system(errno, "cannot lock memory for the kernel's buffers");
        close(ring->fd);
        return error_hint(error,
                          "Raise `ulimit -l` or kernel.perf_event_mlock_kb, or end this user's other profilers.");
    }
    ring->control = memory;
    ring->data = (const uint8_t *)memory + page_size();
    return NULL;
}

static struct error *ring_open(struct ring *ring, const struct ring_request *request)
{
    struct perf_event_attr attr = {
        .size = PERF_ATTR_SIZE_VER0,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .exclude_callchain_kernel = true,
        .comm = true, /* for ring_take_untold_losses */
        .watermark = true,
        .wakeup_watermark = (uint32_t)min_u64(ring->size / request->wake_up_fraction, INT32_MAX),
    };
    attr_use_sample_clock(&attr, request->clock);
    struct event_scope scope = {THIS_TASK, ring->cpu};
    ring->fd = event_open(&attr, scope, NO_GROUP);
    if (ring->fd < 0) {
        struct permissions permissions = permissions_read();
        scope.tid = request->is_for_whole_cpus ? ANY_TASK : THIS_TASK;
        return refusal_explain(&(struct refusal){-ring->fd, request->event_name, &attr, scope}, &permissions);
    }
    return ring_map(ring);
}

static struct error *open_with_size(ring_set *rings, const struct ring_request *request, uint64_t size)
{
    vec_foreach (cpu, request->cpus) {
        struct ring ring = {.cpu = *cpu, .size = size};
        TRY(ring_open(&ring, request));
        vec_push(rings, ring);
    }
    return NULL;
}

/* Other profilers of the same user draw on the same allowance, so only trying tells what is left. */
struct error *rings_open(ring_set *rings, const struct ring_request *request)
{
    for (uint64_t size = max_u64(request->size, page_size());; size /= 2) {
        struct error *error = open_with_size(rings, request, size);
        if (!error || size == page_size() || (error->number != EPERM && error->number != ENOMEM))
            return error;
        error_free(error);
        rings_close(rings);
    }
}

void rings_close(ring_set *rings)
{
    vec_foreach (ring, rings) {
        munmap(ring->control, page_size() + ring->size);
        close(ring->fd);
        for (struct ring_alias *next; ring->aliases; ring->aliases = next) {
            next = ring->aliases->next;
            free(ring->aliases);
        }
    }
    vec_free(rings);
}

bool rings_had_room(const ring_set *rings)
{
    vec_foreach (ring, rings)
        if (ring->may_have_overflowed)
            return false;
    return true;
}

void ring_add_alias(struct ring *ring, uint64_t id, uint64_t known_as)
{
    struct ring_alias *alias = xmemdup(&(struct ring_alias){id, known_as, ring->aliases}, sizeof *alias);
    __atomic_store_n(&ring->aliases, alias, __ATOMIC_RELEASE);
}

uint64_t ring_written(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void ring_refresh(struct ring *ring)
{
    ring->head = ring_written(ring);
    if (ring->observer.inspect)
        ring->observer.inspect(ring->observer.context, ring->head);
}

static void apply_aliases(const struct ring *ring, uint8_t *scratch, struct record *record)
{
    size_t offset =
        record->type == PERF_RECORD_SAMPLE ? sizeof(struct perf_event_header) : record->size - sizeof(uint64_t);
    const struct ring_alias *alias = ring->aliases;
    while (alias && alias->id != *(const packed_u64 *)(record->bytes + offset))
        alias = alias->next;
    if (!alias)
        return;
    if (record->bytes != scratch)
        record->bytes = memcpy(scratch, record->bytes, record->size);
    memcpy(scratch + offset, &alias->known_as, sizeof alias->known_as);
    if (record->type == PERF_RECORD_LOST)
        memcpy(scratch + sizeof(struct perf_event_header), &alias->known_as, sizeof alias->known_as);
}

bool ring_peek(const struct ring *ring, uint8_t scratch[static RECORD_SIZE_LIMIT], struct record *record)
{
    if (ring->tail == ring->head)
        return false;
    uint64_t offset = ring->tail & (ring->size - 1);
    uint64_t until_end = ring->size - offset;
    *record = record_at(ring->data + offset); /* Records are aligned, so a header never wraps. */
    if (record->size > until_end) {
        memcpy(scratch, record->bytes, until_end);
        memcpy(scratch + until_end, ring->data, record->size - until_end);
        record->bytes = scratch;
    }
    if (ring->aliases && record->size > sizeof(struct perf_event_header))
        apply_aliases(ring, scratch, record);
    return record->size >= sizeof(struct perf_event_header);
}

void ring_consume(struct ring *ring, const struct record *record)
{
    ring->may_have_overflowed |= ring_written(ring) - ring->tail + RECORD_SIZE_LIMIT > ring->size;
    ring->tail += record->size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

/* The ring's own event reports a change of this thread's name, if that happens on its CPU. */
static void cause_record(const struct ring *ring)
{
    cpu_set_t earlier;
    char name[THREAD_NAME_SIZE];
    if (sched_getaffinity(0, sizeof earlier, &earlier) != 0 || prctl(PR_GET_NAME, name) != 0 || !move_to_cpu(ring->cpu))
        return;
    ioctl(ring->fd, PERF_EVENT_IOC_ENABLE, 0);
    prctl(PR_SET_NAME, name);
    ioctl(ring->fd, PERF_EVENT_IOC_DISABLE, 0);
    sched_setaffinity(0, sizeof earlier, &earlier);
}

uint64_t ring_take_untold_losses(struct ring *ring)
{
    if (!ring->may_have_overflowed)
        return 0;
    ring->observer = (struct ring_observer){0};
    cause_record(ring);
    ring_refresh(ring);
    uint64_t count = 0;
    uint8_t scratch[RECORD_SIZE_LIMIT];
    for (struct record record; ring_peek(ring, scratch, &record); ring_consume(ring, &record)) {
        struct lost_record lost = {0};
        if (record.type == PERF_RECORD_LOST)
            error_free(decode_lost(&record, &lost));
        count += lost.count;
    }
    return count;
}
