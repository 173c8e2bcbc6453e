/* Follows the code from one packet to the next. */
#include <inttypes.h>

#include "trace/pt_input.h"

#define INLINED static inline __attribute__((always_inline))
#define SAMPLED (1U << TRACE_INSTRUCTIONS | 1U << TRACE_CYCLES)
#define NEVER UINT64_MAX

/* It bounds the time and the samples of one packet. */
#define MOST_INSTRUCTIONS_FOR_PACKET 1000000

/* Code that needs no packet is a matter of its address alone, so it never ends if an address comes again. */
struct loop_watch {
    uint64_t address, steps;
};

INLINED bool comes_round(struct loop_watch *watch, uint64_t address)
{
    if (watch->address == address)
        return true;
    watch->steps++;
    if (!(watch->steps & (watch->steps - 1)))
        watch->address = address;
    return false;
}

/* Between timing packets, an instruction is taken to last a tick. */
INLINED uint64_t instructions_to_sample(struct pt_decoder *decoder)
{
    struct pt_period *period = &decoder->period;
    if (!period->ticks)
        return period->instructions ? period->last + period->instructions - decoder->instructions : NEVER;
    uint64_t time = decoder->clock.now + decoder->clock.instructions + !period->is_running;
    uint64_t start = time & -period->ticks;
    if (UNLIKELY(start > period->last)) {
        if (period->is_running)
            return 1;
        period->last = start;
        period->is_running = true;
    }
    return start < period->last ? period->ticks : period->ticks - (time - start);
}

static void start_period(struct pt_decoder *decoder)
{
    struct pt_period *period = &decoder->period;
    uint64_t start = (decoder->clock.now + decoder->clock.instructions) & -period->ticks;
    period->last = !period->ticks ? decoder->instructions : start > period->last ? start : period->last + period->ticks;
}

INLINED void count_instructions(struct pt_decoder *decoder, uint64_t count)
{
    decoder->instructions += count;
    decoder->clock.instructions += count;
}

/* A block that the walk has gone through, up to its last instruction. */
struct arrival {
    const struct pt_block *block; /* NULL after an error, or at the address to stop at */
    uint32_t events;              /* SAMPLED, if that instruction ends a period */
};

/* Instruction by instruction, for a block that a period or the walk ends in. */
static struct arrival creep_through(struct pt_decoder *decoder, const struct pt_block *block, uint64_t stop,
                                    uint64_t due)
{
    for (unsigned i = 0; decoder->ip != stop; i++) {
        count_instructions(decoder, 1);
        if (!--due)
            start_period(decoder);
        if (i + 1 == block->count)
            return (struct arrival){block, due ? 0 : SAMPLED};
        if (!due) {
            pt_tell(decoder, &(struct pt_moment){.from = decoder->ip,
                                                 .events = SAMPLED,
                                                 .instruction = block->bytes + (decoder->ip - block->address),
                                                 .instruction_size = block->sizes[i]});
            due = instructions_to_sample(decoder);
        }
        decoder->ip += block->sizes[i];
    }
    return (struct arrival){0};
}

static void tell_last(struct pt_decoder *decoder, struct arrival arrival, uint64_t to, uint32_t flags)
{
    const struct pt_block *block = arrival.block;
    pt_tell(decoder, &(struct pt_moment){.from = block->address + block->size - block->last.size,
                                         .to = to,
                                         .flags = block->last.flags | flags,
                                         .events = arrival.events,
                                         .instruction = block->bytes + block->size - block->last.size,
                                         .instruction_size = block->last.size});
}

INLINED uint64_t end_of(const struct pt_block *block)
{
    return block->address + block->size;
}

INLINED uint64_t target_of(const struct pt_block *block)
{
    return end_of(block) + (uint64_t)(int64_t)block->last.displacement;
}

INLINED void go_straight_on(struct pt_decoder *decoder, struct arrival arrival)
{
    if (UNLIKELY(arrival.events))
        tell_last(decoder, arrival, 0, 0);
    decoder->ip = end_of(arrival.block);
}

INLINED void take_branch(struct pt_decoder *decoder, struct arrival arrival, uint64_t to, uint32_t flags)
{
    bool changes_mode = (int64_t)(arrival.block->address ^ to) < 0;
    bool is_wanted = (arrival.block->last.flags | flags) & decoder->wanted_flags;
    if (is_wanted || arrival.events || decoder->reached_time > decoder->sample_time || changes_mode) {
        arrival.events |= 1U << TRACE_BRANCHES;
        tell_last(decoder, arrival, to, flags);
    }
    decoder->ip = to;
}

/* A call of the next instruction only finds its own address. */
INLINED void note_call(struct pt_decoder *decoder, const struct pt_block *block)
{
    if (block->last.flags == (TRACE_FLAG_BRANCH | TRACE_FLAG_CALL) &&
        (block->last.exit != PT_DIRECT || block->last.displacement)) {
        decoder->returns[decoder->return_top++ % PT_RETURN_STACK] = end_of(block);
        decoder->return_count += decoder->return_count < PT_RETURN_STACK;
    }
}

INLINED uint64_t pop_return(struct pt_decoder *decoder)
{
    if (!decoder->return_count)
        return 0;
    decoder->return_count--;
    return decoder->returns[--decoder->return_top % PT_RETURN_STACK];
}

static void lose_code(struct pt_decoder *decoder)
{
    pt_lose_track(decoder, TRACE_ERROR_NO_CODE);
    decoder->ip = decoder->last_address = 0;
    decoder->has_last_address = false;
}

static void mismatch(struct pt_decoder *decoder, const struct pt_block *block)
{
    decoder->ip = end_of(block) - block->last.size;
    pt_lose_track(decoder, TRACE_ERROR_MISMATCH);
}

/* To the next branch that needs a packet, or a direct one to `outside`. */
INLINED struct arrival walk(struct pt_decoder *decoder, uint64_t stop, uint64_t outside)
{
    for (struct loop_watch watch = {.address = NEVER}; stop == NEVER || decoder->ip != stop;) {
        struct arrival arrival = {pt_code_block(&decoder->code, decoder->ip), 0};
        const struct pt_block *block = arrival.block;
        if (UNLIKELY(!block)) {
            lose_code(decoder);
            break;
        }
        if (UNLIKELY(decoder->options->logs))
            trace_emit_log(decoder->sink, "    code at %#" PRIx64 ", a block of %u", block->address, block->count);
        uint64_t due = instructions_to_sample(decoder);
        if (LIKELY(block->count < due && (stop == NEVER || stop - block->address >= block->size)))
            count_instructions(decoder, block->count);
        else if (!(arrival = creep_through(decoder, block, stop, due)).block)
            break;
        note_call(decoder, block);
        if (block->last.exit >= PT_CONDITIONAL || (outside && block->last.flags && target_of(block) == outside))
            return arrival;
        if (block->last.exit == PT_DIRECT)
            take_branch(decoder, arrival, target_of(block), 0);
        else
            go_straight_on(decoder, arrival);
        bool is_too_far = decoder->instructions - decoder->instructions_before_packet > MOST_INSTRUCTIONS_FOR_PACKET;
        if (UNLIKELY(decoder->ip != stop && (comes_round(&watch, decoder->ip) || is_too_far))) {
            pt_lose_track(decoder, TRACE_ERROR_ENDLESS_LOOP);
            break;
        }
    }
    return (struct arrival){0};
}

void pt_walk_bits(struct pt_decoder *decoder, uint64_t bits, unsigned count)
{
    while (count) {
        struct arrival arrival = walk(decoder, NEVER, 0);
        const struct pt_block *block = arrival.block;
        if (UNLIKELY(!block))
            return;
        uint64_t to;
        if (block->last.exit == PT_CONDITIONAL) {
            bool is_taken = bits >> --count & 1;
            if (UNLIKELY(decoder->clock.cycles_are_fresh) && !is_taken && !arrival.events)
                decoder->clock.cycles_are_fresh = false; /* no sample can have them */
            pt_reach_packet(decoder);
            if (!is_taken) {
                go_straight_on(decoder, arrival);
                continue;
            }
            to = target_of(block);
        } else if (block->last.exit == PT_RETURN) {
            pt_reach_packet(decoder);
            to = pop_return(decoder);
            to = bits >> --count & 1 && decoder->settings.compresses_returns ? to : 0;
        } else {
            to = pt_take_deferred_address(decoder);
        }
        if (UNLIKELY(!to)) {
            mismatch(decoder, block);
            return;
        }
        take_branch(decoder, arrival, to, 0);
    }
}

void pt_walk_through_indirect(struct pt_decoder *decoder, uint64_t target, bool ends_trace)
{
    /* Any kind of branch may leave the range of an address filter. */
    uint64_t outside = ends_trace && decoder->settings.has_address_filter ? target : 0;
    struct arrival arrival = walk(decoder, NEVER, outside);
    const struct pt_block *block = arrival.block;
    if (!block)
        return;
    if (block->last.exit == PT_CONDITIONAL && (!outside || target_of(block) != outside)) {
        mismatch(decoder, block);
        return;
    }
    if (block->last.exit == PT_RETURN)
        pop_return(decoder);
    pt_reach_packet(decoder);
    uint64_t from = end_of(block) - block->last.size;
    take_branch(decoder, arrival, target, ends_trace ? TRACE_FLAG_END : 0);
    decoder->ip = target ? target : from;
    if (ends_trace)
        pt_stop_tracing(decoder);
}

bool pt_walk_up_to(struct pt_decoder *decoder, uint64_t address)
{
    struct arrival arrival = walk(decoder, address, 0);
    if (arrival.block && arrival.block->last.exit == PT_RETURN)
        pop_return(decoder);
    if (arrival.block)
        mismatch(decoder, arrival.block);
    return decoder->sync == PT_IN_STEP;
}
