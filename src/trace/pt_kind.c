#include "trace/pt_kind.h"

#include "trace/pt_decoder.h"

static bool has_time(const struct trace_setup *setup)
{
    return pt_settings_of(setup).has_time;
}

static uint32_t events(const struct trace_setup *setup)
{
    const struct trace_options *options = setup->options;
    const uint32_t sleeps = 1U << TRACE_MWAIT | 1U << TRACE_PWRE | 1U << TRACE_EXSTOP | 1U << TRACE_PWRX;
    uint32_t power = 1U << TRACE_CBR | 1U << TRACE_PSB | (pt_settings_of(setup).has_power_events ? sleeps : 0);
    return (uint32_t)options->branches << TRACE_BRANCHES | (uint32_t)options->instructions << TRACE_INSTRUCTIONS |
           (uint32_t)options->cycles << TRACE_CYCLES | (uint32_t)options->transactions << TRACE_TRANSACTIONS |
           (uint32_t)options->ptwrites << TRACE_PTWRITE | (options->power ? power : 0);
}

static void close_decoder(void *opaque)
{
    struct pt_decoder *decoder = opaque;
    pt_code_close(&decoder->code);
    pt_history_clear(&decoder->history);
    free(decoder->stretches);
    free(decoder);
}

static struct error *open_decoder(const struct trace_buffer *buffer, void **out)
{
    const struct trace_options *options = buffer->setup->options;
    if (options->approximates_ipc)
        return error_new("sear does not have --itrace=A for Intel PT");
    if (options->interrupts && !options->is_unchosen && pt_settings_of(buffer->setup).has_event_trace)
        return error_new("sear does not have --itrace=I, and makes no samples of Event Trace packets");
    struct pt_decoder *decoder = xcalloc(1, sizeof *decoder);
    struct error *error = pt_code_open(&decoder->code, buffer);
    if (error) {
        close_decoder(decoder);
        return error;
    }
    decoder->buffer = buffer;
    decoder->options = options;
    decoder->settings = pt_settings_of(buffer->setup);
    decoder->stretches = pt_stretches_of(buffer, decoder->settings.has_snapshots);
    decoder->stream = pt_stream_over(decoder->stretches, buffer->piece_count);
    decoder->clock.settings = &decoder->settings;
    decoder->is_time_stale = true;
    pt_clock_restart(&decoder->clock, decoder->stretches->reference);
    pt_samples_prepare(decoder);
    *out = decoder;
    return NULL;
}

static bool step(void *opaque, struct trace_sink *sink)
{
    struct pt_decoder *decoder = opaque;
    decoder->sink = sink;
    while (pt_flow_step(decoder))
        if (trace_sink_is_full(sink))
            return true;
    return false;
}

const struct trace_kind intel_pt_kind = {
    .has_time = has_time,
    .events = events,
    .reports_losses = true,
    .log_name = "intel_pt.log",
    .open = open_decoder,
    .step = step,
    .close = close_decoder,
    .dump = pt_packets_dump,
    .dump_info = pt_info_dump,
};
