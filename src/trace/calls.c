#include "trace/calls.h"

#include "perfdata/encode.h"
#include "trace/sink.h"

/* A trace may call for ever without returning, so a stack of this depth forgets its outer half. */
enum {
    DEEPEST_STACK = 4096
};

struct open_call {
    uint64_t return_address;
    bool ends_trace; /* its return will not be seen */
};

struct call_stack {
    VEC(struct open_call) calls;
    uint32_t stretch;
};

static struct call_stack *stack_of(struct call_follower *follower, const struct sample_fields *sample)
{
    /* Each CPU has an idle thread, and all of them have number 0. */
    uint64_t key = (uint32_t)sample->tid | (sample->tid ? 0 : (uint64_t)(uint32_t)sample->cpu << 32);
    uint64_t place = map_get(&follower->by_thread, key).number;
    if (!place) {
        vec_push(&follower->stacks, (struct call_stack){0});
        place = follower->stacks.count;
        map_set_number(&follower->by_thread, key, place);
    }
    return &follower->stacks.items[place - 1];
}

static void push(struct call_stack *stack, struct open_call call)
{
    if (UNLIKELY(stack->calls.count == DEEPEST_STACK)) {
        stack->calls.count /= 2;
        memcpy(stack->calls.items, stack->calls.items + stack->calls.count, stack->calls.count * sizeof call);
    }
    vec_push(&stack->calls, call);
}

/* A return may skip frames, as longjmp does, or match none, if its call came before the trace. */
static void return_to(struct call_stack *stack, uint64_t address)
{
    for (size_t depth = stack->calls.count; depth--;) {
        if (stack->calls.items[depth].return_address == address) {
            stack->calls.count = depth;
            return;
        }
    }
}

static void follow(struct call_stack *stack, const struct sample_fields *branch, const struct trace_detail *detail)
{
    if (detail->flags & TRACE_FLAG_CALL) {
        struct open_call call = {branch->ip + detail->instruction_size, detail->flags & TRACE_FLAG_END};
        /* A call of the next instruction only reads its address. */
        if (branch->addr && branch->addr != call.return_address)
            push(stack, call);
    } else if (detail->flags & TRACE_FLAG_BEGIN) {
        return_to(stack, branch->addr);
        while (stack->calls.count && vec_last(&stack->calls)->ends_trace)
            stack->calls.count--;
    } else if (detail->flags & TRACE_FLAG_RETURN && branch->ip) {
        return_to(stack, branch->addr);
    }
}

static void write_callchain(struct output *out, const struct open_call *calls, size_t depth, uint64_t ip,
                            uint64_t most_entries)
{
    size_t start = out->size;
    uint64_t count = 0, context = 0;
    encode_u64(out, count);
    for (size_t left = depth + 1; left--;) {
        uint64_t address = left == depth ? ip : calls[left].return_address;
        uint64_t own_context = address >> 63 ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
        uint64_t needed = 1 + (own_context != context);
        if (count + needed > most_entries)
            break;
        if (own_context != context)
            encode_u64(out, context = own_context);
        encode_u64(out, address);
        count += needed;
    }
    memcpy(out->data + start, &count, sizeof count);
}

void call_follower_pass(struct call_follower *follower, const struct record *sample, struct output *out)
{
    const struct event *known = record_event(follower->recording, sample), *event = known ? known : follower->branches;
    struct sample_fields fields;
    error_free(sample_decode(event, sample, &fields));
    struct trace_detail detail = trace_detail_of(sample);
    struct call_stack *stack = stack_of(follower, &fields);
    /* Between two stretches, the thread may have run unseen. */
    if (stack->stretch != detail.stretch)
        stack->calls.count = 0;
    stack->stretch = detail.stretch;
    if (event == follower->branches) {
        follow(stack, &fields, &detail);
        detail.depth = (uint16_t)stack->calls.count;
        if (!known || !((detail.flags | TRACE_FLAG_BRANCH) & follower->shown_flags))
            return;
    }
    uint16_t misc = follower->keeps_detail ? sample->misc : record_cpumode(sample);
    size_t start = encode_begin(out, PERF_RECORD_SAMPLE, misc);
    struct cursor in = record_body(sample);
    size_t plain_size = event->layout.fixed_size - cursor_offset(&in);
    output_bytes(out, cursor_bytes(&in, plain_size), plain_size);
    if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) {
        cursor_u64(&in);
        write_callchain(out, stack->calls.items, stack->calls.count, fields.ip, follower->callchain_size + 1);
    }
    output_bytes(out, in.at, cursor_left(&in) - sizeof detail);
    if (follower->keeps_detail)
        output_bytes(out, &detail, sizeof detail);
    encode_set_size(out, start);
}

/* The trace has gone on into the interrupt that took the sample. */
static size_t depth_at_interrupt(const struct call_stack *stack, uint64_t ip)
{
    size_t depth = stack->calls.count;
    while (depth && stack->calls.items[depth - 1].return_address >> 63 &&
           stack->calls.items[depth - 1].return_address != ip)
        depth--;
    return depth && stack->calls.items[depth - 1].return_address == ip ? depth - 1 : depth;
}

void call_follower_pass_ordinary(struct call_follower *follower, const struct record *sample, struct output *out)
{
    const struct event *event = record_event(follower->recording, sample);
    if (!event || !map_get(&follower->extended_events, event->index).number ||
        sample->size < event->layout.fixed_size) {
        output_bytes(out, sample->bytes, sample->size);
        return;
    }
    size_t plain_size = event->layout.fixed_size, room = (UINT16_MAX - sample->size) / sizeof(uint64_t);
    struct sample_fields fields; /* those that precede the chain are read, though that is missing */
    error_free(sample_decode(event, sample, &fields));
    const struct call_stack *stack = stack_of(follower, &fields);
    size_t start = out->size;
    output_bytes(out, sample->bytes, plain_size);
    if (room)
        write_callchain(out, stack->calls.items, depth_at_interrupt(stack, fields.ip), fields.ip,
                        min_u64(follower->added_callchain_size + 1, room - 1));
    output_bytes(out, sample->bytes + plain_size, sample->size - plain_size);
    encode_set_size(out, start);
}

static void extend_events(struct call_follower *follower, struct recording *recording, const struct trace_events *made)
{
    vec_foreach (place, &recording->events) {
        struct event *event = *place;
        for (size_t i = 0; i < TRACE_EVENT_COUNT; i++)
            if (event == made->of[i])
                return;
        if (event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_READ))
            continue;
        event->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
        event->attr.exclude_callchain_user = true;
        event->layout.later_fields |= PERF_SAMPLE_CALLCHAIN;
        map_set_number(&follower->extended_events, event->index, true);
    }
}

void call_follower_start(struct call_follower *follower, struct recording *recording, const struct trace_events *events,
                         struct trace_options *options)
{
    *follower = (struct call_follower){recording,
                                       events->of[TRACE_BRANCHES],
                                       UINT32_MAX,
                                       options->callchain_size,
                                       options->added_callchain_size,
                                       options->is_for_script};
    if (options->added_callchain_size)
        extend_events(follower, recording, events);
    if (options->calls != options->returns)
        follower->shown_flags =
            options->calls ? TRACE_FLAG_CALL | TRACE_FLAG_ASYNC | TRACE_FLAG_END : TRACE_FLAG_RETURN | TRACE_FLAG_BEGIN;
    if (!options->branches || options->calls || options->returns)
        options->branches = options->calls = options->returns = true;
}

void call_follower_free(struct call_follower *follower)
{
    vec_foreach (stack, &follower->stacks)
        vec_free(&stack->calls);
    vec_free(&follower->stacks);
    map_free(&follower->by_thread);
    map_free(&follower->extended_events);
}
