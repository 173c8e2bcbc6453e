#include "capture/waiting/samples.h"

#include "perfdata/encode.h"
#include "perfdata/marks.h"

uint32_t waiting_samples_keep_stack(struct waiting_samples *samples, const uint64_t *chain, size_t size)
{
    /* The chain will follow a mark, which is in the kernel's context already. */
    size_t skipped = size && chain[0] == PERF_CONTEXT_KERNEL;
    return size > skipped ? intern(&samples->stacks, chain + skipped, (size - skipped) * sizeof *chain) + 1
                          : STACK_UNKNOWN;
}

uint32_t waiting_samples_keep_python_outline(struct waiting_samples *samples, const uint64_t *chain, size_t size,
                                             size_t kernel_size)
{
    if (!samples->has_named_gap)
        encode_mark(samples->out, MARK_PYTHON_GAP, MARK_PYTHON_GAP_NAME,
                    &(struct trailer){.attr = &samples->event->attr, .id = samples->event->ids.items[0]});
    samples->has_named_gap = true;
    AUTO_FREE uint64_t *marked = xcalloc(size + 1, sizeof *marked);
    memcpy(marked, chain, kernel_size * sizeof *chain);
    marked[kernel_size] = MARK_PYTHON_GAP + PYTHON_GAP_UNREAD;
    memcpy(marked + kernel_size + 1, chain + kernel_size, (size - kernel_size) * sizeof *chain);
    return waiting_samples_keep_stack(samples, marked, size + 1);
}

static uint64_t leaf_of(const struct waiting_samples *samples, enum booking_kind kind)
{
    if (kind == BOOKED_BLOCKED || kind == BOOKED_RUNNABLE)
        return kind == BOOKED_BLOCKED ? MARK_BLOCKED : MARK_RUNNABLE;
    return kind == BOOKED_UNSAMPLED && samples->may_miss_kernel ? MARK_KERNEL_UNSAMPLED : MARK_STACK_UNKNOWN;
}

static void write_chain(const struct waiting_samples *samples, uint64_t leaf, uint32_t stack)
{
    static const uint64_t unknown = MARK_STACK_UNKNOWN;
    struct interned callers = {0};
    if (stack != STACK_UNKNOWN)
        callers = samples->stacks.values.items[stack - 1];
    else if (leaf == MARK_BLOCKED || leaf == MARK_RUNNABLE)
        callers = (struct interned){&unknown, sizeof unknown};
    encode_u64(samples->out, 2 + callers.size / sizeof(uint64_t));
    encode_u64(samples->out, PERF_CONTEXT_KERNEL);
    encode_u64(samples->out, leaf);
    output_bytes(samples->out, callers.bytes, callers.size);
}

static void count(struct waiting_totals *totals, const struct booking *booking, uint64_t time)
{
    totals->first_time = totals->last_time ? min_u64(totals->first_time, time) : time;
    totals->samples++;
    totals->last_time = max_u64(totals->last_time, time);
    uint64_t without_stack = booking->stack == STACK_UNKNOWN ? booking->duration : 0;
    if (booking->kind == BOOKED_BLOCKED) {
        totals->blocked += booking->duration;
        totals->blocked_without_stack += without_stack;
    } else if (booking->kind == BOOKED_RUNNABLE) {
        totals->runnable += booking->duration;
        totals->runnable_without_stack += without_stack;
    }
}

static void write_booking(struct waiting_samples *samples, const struct account *account, const struct booking *booking)
{
    struct output *out = samples->out;
    uint64_t leaf = leaf_of(samples, booking->kind);
    uint64_t time = max_u64(booking->ended_at, samples->earliest_time);
    size_t start = encode_begin(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL);
    encode_u64(out, samples->event->ids.items[0]);
    encode_u64(out, leaf);
    encode_u32(out, (uint32_t)account->pid);
    encode_u32(out, (uint32_t)account->tid);
    encode_u64(out, time);
    if (samples->event->attr.sample_type & PERF_SAMPLE_CPU) {
        encode_u32(out, (uint32_t)account->cpu);
        encode_u32(out, 0);
    }
    encode_u64(out, booking->duration);
    write_chain(samples, leaf, booking->stack);
    encode_end(out, start);
    count(samples->totals, booking, time);
}

void waiting_samples_write(struct waiting_samples *samples, struct account *account)
{
    vec_foreach (booking, &account->bookings)
        write_booking(samples, account, booking);
    account->bookings.count = 0;
}
