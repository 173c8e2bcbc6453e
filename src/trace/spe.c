#include "trace/spe.h"

#include "trace/spe_packet.h"
#include "trace/spe_source.h"

#define TOP_BYTE (UINT64_C(0xff) << 56)

/* What the packets of one record have said so far. */
struct operation {
    bool has_ip, is_damaged;
    uint64_t ip, target, virtual_address, physical_address, latency;
    struct spe_access access;
};

struct spe_decoder {
    const struct trace_buffer *buffer;
    bool sources_are_known;
    size_t next_piece;
    struct cursor in;
    struct operation operation;
    struct trace_thread thread;
    uint64_t time;                   /* of the last record that had one */
    uint64_t since_last_instruction; /* records */
};

static bool has_time(const struct trace_setup *setup)
{
    return setup->clock.multiplier;
}

static uint32_t events(const struct trace_setup *setup)
{
    const struct trace_options *options = setup->options;
    bool counts_records = options->instructions && options->period_unit == PERIOD_INSTRUCTIONS;
    return options->first_level_cache * (1 << TRACE_L1D_MISS | 1 << TRACE_L1D_ACCESS) |
           options->last_level_cache * (1 << TRACE_LLC_MISS | 1 << TRACE_LLC_ACCESS) |
           options->tlb * (1 << TRACE_TLB_MISS | 1 << TRACE_TLB_ACCESS) | options->branches << TRACE_BRANCH_MISS |
           options->remote_access << TRACE_REMOTE_ACCESS | options->memory << TRACE_MEMORY |
           counts_records << TRACE_INSTRUCTIONS;
}

static struct error *open_decoder(const struct trace_buffer *buffer, void **out)
{
    struct spe_decoder decoder = {buffer, spe_sources_are_known(buffer->setup->recording), .in = cursor_over(NULL, 0),
                                  .thread = trace_thread_at(buffer, 0)};
    *out = xmemdup(&decoder, sizeof decoder);
    return NULL;
}

/* A packet has no room for the top byte, which is all ones in the kernel. */
static uint64_t code_address(uint64_t payload)
{
    unsigned level = spe_exception_level(payload);
    return spe_address(payload) | (spe_is_non_secure(payload) && (level == 1 || level == 2) ? TOP_BYTE : 0);
}

/* Its top byte is a tag. */
static uint64_t data_address(uint64_t payload)
{
    return spe_address(payload) | ((payload >> 52 & 0xf) == 0xf ? TOP_BYTE : 0);
}

static void take_address(struct operation *operation, const struct spe_packet *packet)
{
    if (packet->index == SPE_INSTRUCTION_ADDRESS) {
        operation->ip = code_address(packet->payload);
        operation->has_ip = true;
    } else if (packet->index == SPE_TARGET_ADDRESS) {
        operation->target = code_address(packet->payload);
    } else if (packet->index == SPE_VIRTUAL_ADDRESS) {
        operation->virtual_address = data_address(packet->payload);
    } else if (packet->index == SPE_PHYSICAL_ADDRESS) {
        operation->physical_address = spe_address(packet->payload);
    }
}

static void emit_events(struct spe_decoder *decoder, struct trace_sample *sample, struct trace_sink *sink)
{
    static const uint64_t causes[] = {
        [TRACE_L1D_MISS] = SPE_L1D_REFILL,      [TRACE_L1D_ACCESS] = SPE_L1D_ACCESS,
        [TRACE_LLC_MISS] = SPE_LLC_MISS,        [TRACE_LLC_ACCESS] = SPE_LLC_ACCESS,
        [TRACE_TLB_MISS] = SPE_TLB_WALK,        [TRACE_TLB_ACCESS] = SPE_TLB_ACCESS,
        [TRACE_BRANCH_MISS] = SPE_MISPREDICTED, [TRACE_REMOTE_ACCESS] = SPE_REMOTE_ACCESS,
    };
    const struct operation *operation = &decoder->operation;
    struct trace_sample miss = *sample;
    miss.event = TRACE_BRANCH_MISS;
    miss.addr = operation->target;
    miss.data_source = miss.physical_address = 0;
    for (sample->event = 0; sample->event < ARRAY_SIZE(causes); sample->event++)
        if (operation->access.events & causes[sample->event])
            trace_emit_sample(sink, sample->event == TRACE_BRANCH_MISS ? &miss : sample);
    sample->event = TRACE_MEMORY;
    if (sample->data_source)
        trace_emit_sample(sink, sample);
    sample->event = TRACE_INSTRUCTIONS;
    sample->period = max_u64(decoder->buffer->setup->options->period, 1);
    if (++decoder->since_last_instruction >= sample->period) {
        decoder->since_last_instruction = 0;
        trace_emit_sample(sink, sample);
    }
}

static void end_record(struct spe_decoder *decoder, struct trace_sink *sink)
{
    const struct operation *operation = &decoder->operation;
    if (decoder->time < decoder->thread.since || decoder->time >= decoder->thread.until)
        decoder->thread = trace_thread_at(decoder->buffer, decoder->time);
    struct trace_sample sample = {
        .cpumode = operation->ip >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
        .pid = decoder->thread.pid,
        .tid = decoder->thread.tid,
        .cpu = decoder->buffer->cpu,
        .time = decoder->time,
        .ip = operation->ip,
        .addr = operation->virtual_address,
        .period = 1,
        .data_source = spe_data_source(&operation->access, decoder->sources_are_known),
        .weight = operation->latency,
        .physical_address = operation->physical_address,
    };
    if (operation->is_damaged)
        trace_emit_error(sink, &(struct trace_error){TRACE_ERROR_BAD_PACKET, sample.pid, sample.tid, sample.cpu,
                                                     sample.time, sample.ip, "Bad packet"});
    else if (operation->has_ip)
        emit_events(decoder, &sample, sink);
    decoder->operation = (struct operation){0};
}

static void take_packet(struct spe_decoder *decoder, const struct spe_packet *packet, struct trace_sink *sink)
{
    struct operation *operation = &decoder->operation;
    const struct trace_setup *setup = decoder->buffer->setup;
    int32_t tid = (int32_t)packet->payload;
    switch (packet->type) {
    case SPE_BAD:
        operation->is_damaged = true;
        break;
    case SPE_PADDING:
        break;
    case SPE_TIMESTAMP:
        decoder->time = setup->is_timeless ? 0 : cycle_clock_time(&setup->clock, packet->payload);
        end_record(decoder, sink);
        break;
    case SPE_END:
        end_record(decoder, sink);
        break;
    case SPE_ADDRESS:
        take_address(operation, packet);
        break;
    case SPE_COUNTER:
        if (packet->index == SPE_TOTAL_LATENCY)
            operation->latency = packet->payload;
        break;
    case SPE_CONTEXT:
        /* These are exact, so switch records no longer count. */
        if (tid != decoder->thread.tid)
            decoder->thread.pid = trace_process_of(decoder->buffer, tid);
        decoder->thread = (struct trace_thread){decoder->thread.pid, tid, 0, UINT64_MAX};
        break;
    case SPE_OPERATION:
        operation->access.is_store = packet->index == SPE_LOAD_OR_STORE && packet->payload & SPE_IS_STORE;
        operation->access.is_load = packet->index == SPE_LOAD_OR_STORE && !operation->access.is_store;
        break;
    case SPE_EVENTS:
        operation->access.events = packet->payload;
        break;
    case SPE_DATA_SOURCE:
        operation->access.source = packet->payload;
        break;
    }
}

static bool open_next_piece(struct spe_decoder *decoder, struct trace_sink *sink)
{
    if (decoder->next_piece == decoder->buffer->piece_count) {
        if (decoder->operation.is_damaged)
            end_record(decoder, sink);
        return false;
    }
    const struct trace_piece *piece = &decoder->buffer->pieces[decoder->next_piece++];
    decoder->in = cursor_over(piece->bytes, piece->size);
    /* The hardware starts with a whole record after it has run out of room. */
    if (piece->follows_loss)
        decoder->operation = (struct operation){0};
    return true;
}

static bool step(void *context, struct trace_sink *sink)
{
    struct spe_decoder *decoder = context;
    while (!trace_sink_is_full(sink)) {
        while (!cursor_left(&decoder->in))
            if (!open_next_piece(decoder, sink))
                return false;
        struct spe_packet packet = spe_read_packet(&decoder->in);
        take_packet(decoder, &packet, sink);
    }
    return true;
}

const struct trace_kind arm_spe_kind = {
    .has_time = has_time,
    .events = events,
    .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC,
    .takes_samples = true,
    .open = open_decoder,
    .step = step,
    .close = free,
    .dump = spe_dump,
    .dump_info = spe_info_dump,
};
