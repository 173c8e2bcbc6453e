#include "trace/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/disarmed.h"
#include "perfdata/encode.h"
#include "perfdata/features.h"
#include "trace/calls.h"
#include "trace/context.h"
#include "trace/kinds.h"
#include "trace/lanes.h"
#include "trace/repeats.h"

enum {
    BLOCK_SIZE = 120 << 10,
    LOG_MODE = 0666
};

struct trace_stream {
    struct trace_options options;
    struct search_options search;
    const struct notifier *notifier;
    const struct trace_kind *kind;
    struct trace_contents contents;
    struct trace_setup setup;
    struct trace_events events;
    struct trace_context *context;
    struct trace_lanes *lanes;
    struct call_follower calls;

    struct output log; /* it has no name if the lines stay among the records */
    bool owns_log;
    struct map missing_files;
    size_t next_record;
    uint64_t position, to_skip, errors;
};

static void stream_free(void *context)
{
    struct trace_stream *stream = context;
    if (!stream)
        return;
    call_follower_free(&stream->calls);
    trace_lanes_free(stream->lanes);
    trace_context_free(stream->context);
    trace_contents_free(&stream->contents);
    if (stream->owns_log)
        close(stream->log.fd);
    map_free(&stream->missing_files);
    output_free(&stream->log);
    free(stream);
}
DEFINE_CLEANUP(struct trace_stream *, stream_free)

static void pass_sample(struct trace_stream *stream, const struct record *record, struct output *out)
{
    size_t start = out->size;
    if (UNLIKELY(stream->options.follows_calls))
        call_follower_pass(&stream->calls, record, out);
    else
        output_bytes(out, record->bytes, record->size);
    if (UNLIKELY(stream->to_skip) && out->size != start) {
        stream->to_skip--;
        out->size = start;
    }
}

static void pass_decoded(struct trace_stream *stream, const struct record *record, struct output *out)
{
    if (LIKELY(record->type == PERF_RECORD_SAMPLE)) {
        pass_sample(stream, record, out);
        return;
    }
    const char *line = trace_log_line(record);
    stream->errors += !line;
    if (!line && trace_error_is_repeated(&stream->missing_files, &stream->setup, stream->context, record))
        return;
    if (line && stream->log.name) {
        output_disarmed(&stream->log, line);
        output_char(&stream->log, '\n');
    } else {
        output_bytes(out, record->bytes, record->size);
    }
}

static bool only_describes_trace(uint32_t type)
{
    return type == PERF_RECORD_AUX || type == PERF_RECORD_ITRACE_START || type == PERF_RECORD_AUX_OUTPUT_HW_ID;
}

static bool is_stripped(const struct trace_stream *stream, uint32_t type)
{
    if (stream->options.is_for_copy && only_describes_trace(type))
        return true;
    return stream->options.strips &&
           (type == PERF_RECORD_SAMPLE || type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE);
}

static void pass_ordinary(struct trace_stream *stream, const struct record *record, struct output *out)
{
    uint64_t offset;
    if (stream->kind->reports_losses && record_tells_of_cut(record, &offset)) {
        struct sample_fields origin = record_origin(stream->setup.recording, record);
        size_t size = out->size;
        encode_trace_error(out, &stream->options,
                           &(struct trace_error){TRACE_ERROR_LOST, origin.pid, origin.tid, origin.cpu, origin.time,
                                                 .message = "Lost trace data"});
        stream->errors += out->size != size;
    }
    if (is_stripped(stream, record->type))
        return;
    if (record->type == PERF_RECORD_SAMPLE && stream->options.follows_calls)
        call_follower_pass_ordinary(&stream->calls, record, out);
    else
        output_bytes(out, record->bytes, record->size);
}

/* Returns false at the end. */
static bool pass_next(struct trace_stream *stream, struct output *out)
{
    size_t place = stream->next_record;
    bool has_ordinary = place < stream->contents.records.count;
    uint64_t limit = !has_ordinary               ? UINT64_MAX
                     : stream->setup.is_timeless ? place + 1
                                                 : stream->contents.records.items[place].time;
    const uint8_t *decoded = trace_lanes_take(stream->lanes, limit);
    if (!decoded && !has_ordinary)
        return false;
    struct record record = record_at(decoded ? decoded : stream->contents.records.items[stream->next_record++].bytes);
    if (decoded)
        pass_decoded(stream, &record, out);
    else
        pass_ordinary(stream, &record, out);
    return true;
}

static struct error *finish(struct trace_stream *stream)
{
    if (stream->errors)
        notify_warning(stream->notifier,
                       "the trace has %" PRIu64 " error%s, where samples are missing; 'sear script --itrace=e' "
                       "lists them",
                       stream->errors, stream->errors == 1 ? "" : "s");
    stream->errors = 0;
    return stream->log.name ? output_flush(&stream->log) : NULL;
}

static struct error *stream_next(void *context, struct block *block)
{
    struct trace_stream *stream = context;
    struct output out = {0};
    output_reserve(&out, BLOCK_SIZE + 1024);
    while (out.size < BLOCK_SIZE && pass_next(stream, &out))
        continue;
    if (!out.size) {
        output_free(&out);
        *block = (struct block){0};
        return finish(stream);
    }
    if (stream->options.is_for_copy)
        encode_finished_round(&out);
    *block = (struct block){(const uint8_t *)out.data, out.size, stream->position, .buffer = out.data};
    stream->position += out.size;
    return NULL;
}

static struct error *open_log(struct trace_stream *stream)
{
    const char *name = stream->kind->log_name;
    if (!stream->options.logs || !name || (stream->options.logs_to_output && stream->options.is_for_script))
        return NULL;
    if (stream->options.logs_to_output) {
        stream->log = output_to(STDOUT_FILENO, "standard output");
        return NULL;
    }
    int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, LOG_MODE);
    if (fd < 0)
        return error_system(errno, "cannot write '%s'", name);
    stream->log = output_to(fd, name);
    stream->owns_log = true;
    return NULL;
}

static struct error *describe_setup(struct trace_stream *stream, const struct recording *recording)
{
    const struct trace_contents *contents = &stream->contents;
    struct trace_setup *setup = &stream->setup;
    *setup = (struct trace_setup){&stream->options, recording, contents->info.items, contents->info.count};
    vec_foreach (event, &recording->events)
        if (!setup->event && setup->info_count && (*event)->attr.type == setup->info[0])
            setup->event = *event;
    if (!setup->event)
        return error_new("no event is of the trace's PMU");
    TRY(trace_context_new(contents, &stream->search, setup, &stream->context));
    setup->is_timeless = stream->options.is_timeless || !recording->has_time_order || !stream->kind->has_time(setup);
    return NULL;
}

static struct error *set_up(struct trace_stream *stream, struct recording *recording)
{
    struct trace_contents *contents = &stream->contents;
    const struct trace_setup *setup = &stream->setup;
    TRY(describe_setup(stream, recording));
    bool has_cpus = !contents->buffers.count;
    vec_foreach (stored, &contents->buffers) {
        stored->buffer.setup = setup;
        stored->buffer.context = stream->context;
        has_cpus |= stored->buffer.cpu >= 0;
    }
    if (stream->kind->takes_samples)
        stream->options.follows_calls = false;
    else
        trace_options_fit_flow(&stream->options);
    TRY(trace_events_add(recording, stream->kind, setup, has_cpus, &stream->events));
    if (stream->options.is_for_copy)
        recording->features->present[0] &= ~(UINT64_C(1) << FEATURE_AUXTRACE);
    stream->to_skip = stream->options.skipped;
    if (stream->options.follows_calls)
        call_follower_start(&stream->calls, recording, &stream->events, &stream->options);
    if (stream->options.instructions && !stream->options.is_unchosen && !stream->events.of[TRACE_INSTRUCTIONS])
        notify_warning(stream->notifier, "this trace gives 'instructions' only by their number, as with --itrace=i1i");
    TRY(trace_lanes_new(stream->kind, contents, setup, &stream->events, &stream->lanes));
    return open_log(stream);
}

static void name_other_kind(uint32_t kind, const struct notifier *notifier)
{
    AUTO_FREE char *number = xasprintf("number %u", kind);
    notify_warning(notifier, "the recording holds a hardware trace (%s) that sear does not decode; the rest is read",
                   trace_kind_name(kind) ? trace_kind_name(kind) : number);
}

struct error *trace_decode_in(struct reader *reader, const struct trace_options *options,
                              const struct search_options *search, const struct notifier *notifier)
{
    if (!options->decodes)
        return NULL;
    CLEANUP(stream_freep) struct trace_stream *stream = xcalloc(1, sizeof *stream);
    *stream = (struct trace_stream){*options, *search, notifier};
    struct trace_contents *contents = &stream->contents;
    TRY(trace_contents_peek(contents, reader));
    stream->kind = contents->has_trace ? trace_kind_of(contents->kind) : NULL;
    if (!stream->kind) {
        if (contents->has_trace)
            name_other_kind(contents->kind, notifier);
        if (!options->is_for_copy)
            trace_events_adopt_injected(reader_recording(reader));
        reader_put_back(reader, &contents->blocks);
        return NULL;
    }
    TRY(trace_contents_read_rest(contents, reader));
    struct error *error = set_up(stream, reader_recording(reader));
    TRY(error_wrap(error, "cannot decode the %s trace", trace_kind_name(contents->kind)));
    reader_divert(reader, (struct block_source){stream_next, stream_free, TAKE(stream)});
    return NULL;
}
