#include "capture/probes/call_timer.h"

enum {
    RETURN_ADDRESS_SIZE = 8, /* at most that much leaves the stack between an entry and its return */
    KERNEL_STACK_SIZE = 16 << 10
};

struct open_call {
    uint64_t time, stack_pointer;
    size_t place;
};

/* The innermost is last. */
typedef VEC(struct open_call) open_calls;

/* The idle tasks of all CPUs have the id 0. */
static uint64_t thread_key(const struct probe_hit *hit)
{
    return hit->tid ? (uint32_t)hit->tid : UINT64_C(1) << 32 | (uint32_t)hit->cpu;
}

/* A function that ends by jumping to another leaves it the same frame. An interrupt has a stack of its own. */
static bool was_left(const struct call_timer *timer, const struct open_call *call, const struct probe_hit *entry)
{
    if (call->stack_pointer == entry->stack_pointer)
        return call->place == entry->event;
    return call->stack_pointer < entry->stack_pointer &&
           (!timer->is_kernel || entry->stack_pointer - call->stack_pointer < KERNEL_STACK_SIZE);
}

static void begin_call(struct call_timer *timer, const struct probe_hit *hit)
{
    open_calls *calls = map_get(&timer->threads, thread_key(hit)).pointer;
    if (!calls) {
        calls = xcalloc(1, sizeof *calls);
        map_set_pointer(&timer->threads, thread_key(hit), calls);
    }
    for (; calls->count && was_left(timer, vec_last(calls), hit); calls->count--)
        timer->times->unreturned++;
    if (calls->count < CALL_DEPTH_LIMIT)
        vec_push(calls, (struct open_call){hit->time, hit->stack_pointer, hit->event});
    else
        timer->times->too_deep++;
}

static void end_call(struct call_timer *timer, const struct probe_hit *hit)
{
    open_calls *calls = map_get(&timer->threads, thread_key(hit)).pointer;
    for (size_t depth = calls ? calls->count : 0; depth-- > 0;) {
        const struct open_call *call = &calls->items[depth];
        if (call->place + timer->place_count != hit->event ||
            hit->stack_pointer - call->stack_pointer > RETURN_ADDRESS_SIZE)
            continue;
        durations_add(&timer->times->durations, hit->time - min_u64(hit->time, call->time));
        timer->times->unreturned += calls->count - depth - 1;
        calls->count = depth;
        return;
    }
    timer->times->stray_returns++;
}

static size_t give_up(open_calls *calls)
{
    size_t count = calls->count;
    vec_free(calls);
    free(calls);
    return count;
}

static uint64_t give_up_all(struct call_timer *timer)
{
    uint64_t count = 0;
    map_foreach (entry, &timer->threads)
        count += give_up(entry->value.pointer);
    map_free(&timer->threads);
    return count;
}

static void note_loss(void *context)
{
    struct call_timer *timer = context;
    timer->times->near_loss += give_up_all(timer);
}

static void note_hit(void *context, const struct probe_hit *hit)
{
    struct call_timer *timer = context;
    bool is_entry = hit->event < timer->place_count;
    timer->times->calls += is_entry;
    if (hit->is_near_loss) {
        note_loss(timer);
        timer->times->near_loss += is_entry;
    } else if (is_entry) {
        begin_call(timer, hit);
    } else {
        end_call(timer, hit);
    }
}

static void note_end_of_thread(void *context, int32_t tid)
{
    struct call_timer *timer = context;
    open_calls *calls = map_get(&timer->threads, (uint32_t)tid).pointer;
    if (!calls)
        return;
    timer->times->in_flight += give_up(calls);
    map_set_pointer(&timer->threads, (uint32_t)tid, NULL);
}

struct probe_listener call_timer_listener(struct call_timer *timer)
{
    return (struct probe_listener){note_hit, note_end_of_thread, note_loss, timer};
}

void call_timer_finish(struct call_timer *timer)
{
    timer->times->in_flight += give_up_all(timer);
}
