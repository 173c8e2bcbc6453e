#include "trace/calls.h"

#include "perfdata/encode.h"
#include "trace/sink.h"

/* A trace may call for ever without returning. Each return searches the stack. */
enum {
    DEEPEST_STACK = 4096
};

struct open_call {
    uint64_t return_address;
    bool ends_trace; /* its return will not be seen */
};

struct call_stack {
    VEC(struct open_call) calls;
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
        if (branch->addr && branch->addr != call.return_address && stack->calls.count < DEEPEST_STACK)
            vec_push(&stack->calls, call);
    } else if (detail->flags & TRACE_FLAG_BEGIN) {
        return_to(stack, branch->addr);
        while (stack->calls.count && vec_last(&stack->calls)->ends_trace)
            stack->calls.count--;
    } else if (detail->flags & TRACE_FLAG_RETURN && branch->ip) {
        return_to(stack, branch->addr);
    }
}

static void write_callchain(struct output *out, const struct call_stack *stack, uint64_t ip, uint64_t most_entries)
{
    size_t start = out->size;
    uint64_t count = 0, context = 0;
    encode_u64(out, count);
    for (size_t left = stack->calls.count + 1; left--;) {
        uint64_t address = left == stack->calls.count ? ip : stack->calls.items[left].return_address;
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
        write_callchain(out, stack, fields.ip, follower->callchain_size + 1);
    }
    output_bytes(out, in.at, cursor_left(&in) - sizeof detail);
    if (follower->keeps_detail)
        output_bytes(out, &detail, sizeof detail);
    encode_set_size(out, start);
}

void call_follower_start(struct call_follower *follower, const struct recording *recording,
                         const struct trace_events *events, struct trace_options *options)
{
    *follower = (struct call_follower){recording, events->of[TRACE_BRANCHES], UINT32_MAX, options->callchain_size,
                                       options->is_for_script};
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
}
