#include "view/script/script.h"

#include <stdio.h>

#include "base/disarmed.h"
#include "perfdata/features.h"
#include "trace/sink.h"
#include "view/record_text.h"
#include "view/script/sideband.h"

enum {
    EXPECTED_FRAMES = 8 /* from the leaf; those further out are mostly in the cache */
};

struct worker {
    VEC(struct layout *) layouts; /* by event, made on first use: a pipe may bring events late */
    VEC(struct frame_texts *) styles;
    struct line_history history;
    char keep_cache_lines_apart[64];
};

struct script {
    struct profile *profile;
    const struct script_options *options;
    struct tracepoint_formats *tracepoints;
    field_set all_fields; /* of the events that are known at the start */
    struct worker *workers;
};

static bool shows_call_chain(const struct script_options *options, const struct event *event)
{
    return !options->hide_call_graph && event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
}

static field_set fields_of(const struct script_options *options, const struct event *event)
{
    return fields_of_event(&options->fields, event, shows_call_chain(options, event));
}

static struct frame_texts *texts_for(const struct script *script, struct worker *worker, struct frame_style style)
{
    style.paths = &script->options->paths;
    vec_foreach (known, &worker->styles) {
        const struct frame_style *other = &(*known)->style;
        if (other->fields == style.fields && other->in_call_chain == style.in_call_chain &&
            other->with_inlined == style.with_inlined)
            return *known;
    }
    struct frame_texts texts = {.profile = script->profile, .style = style};
    vec_push(&worker->styles, xmemdup(&texts, sizeof texts));
    return *vec_last(&worker->styles);
}

static void write_event_label(const struct recording *recording, const struct event *event, struct output *out)
{
    size_t width = 0;
    vec_foreach (other, &recording->events)
        width = max_u64(width, strlen((*other)->name));
    AUTO_FREE char *name = text_disarmed(xstrdup(event->name));
    output_padded(out, name, (int)width);
    output_text(out, ": ");
}

static bool has_usual_head(const struct script_options *options, field_set fields)
{
    field_set up_to_event = 2 * FIELD(EVENT) - 1;
    return fields & FIELD(TIME) && !(fields & up_to_event & ~HEAD_FIELDS) && options->time_origin == TIME_FROM_BOOT;
}

static void choose_printers(struct layout *layout)
{
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        if (layout->fields >> field & 1 && field_printer_of(field))
            layout->printers[layout->printer_count++] = field_printer_of(field);
        if (field == FIELD_TIME)
            layout->context_printer_count = layout->printer_count;
        if (field == FIELD_EVENT)
            layout->head_printer_count = layout->printer_count;
    }
}

static struct layout *new_layout(const struct script *script, struct worker *worker, const struct event *event)
{
    struct layout *layout = xcalloc(1, sizeof *layout);
    layout->fields = fields_of(script->options, event);
    layout->has_call_chain = shows_call_chain(script->options, event) && layout->fields & FIELD(IP);
    choose_printers(layout);
    if (has_usual_head(script->options, layout->fields))
        layout->heads = xcalloc(KNOWN_HEADS, sizeof *layout->heads);
    if (layout->fields & FIELD(TRACE))
        layout->tracepoint = tracepoint_format_of(script->tracepoints, event);
    if (layout->fields & (FIELD(IREGS) | FIELD(UREGS)))
        register_names_of(profile_recording(script->profile), &layout->registers);
    write_event_label(profile_recording(script->profile), event, &layout->event_label);
    field_set names = layout->fields & ~FIELD(SRCLINE);
    layout->plain_frames = texts_for(
        script, worker,
        (struct frame_style){layout->fields & FIELD(BRANCH_SRCLINE) ? names : layout->fields, layout->has_call_chain});
    layout->expanded_frames =
        texts_for(script, worker, (struct frame_style){layout->fields, layout->has_call_chain, true});
    layout->target_frames = texts_for(script, worker, (struct frame_style){names});
    return layout;
}

static inline struct line start_line(const struct script *script, unsigned worker_number, const struct event *event,
                                     struct output *out)
{
    struct worker *worker = &script->workers[worker_number];
    if (UNLIKELY(event->index >= worker->layouts.count))
        vec_resize(&worker->layouts, (size_t)event->index + 1);
    struct layout **layout = &worker->layouts.items[event->index];
    if (UNLIKELY(!*layout))
        *layout = new_layout(script, worker, event);
    return (struct line){out, script->profile, script->options, *layout, &worker->history, worker_number};
}

static bool is_from_guest(const struct sample *sample)
{
    uint8_t cpumode = sample->fields.cpumode;
    return cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER;
}

__attribute__((always_inline)) static inline void print_head(const struct line *line, const struct brief *sample)
{
    const struct known_head *head = head_slot(line->layout->heads, sample);
    if (LIKELY(head_fits(head, sample)))
        head_write(head, sample, line->out);
    else
        print_new_head(line, sample);
}

static void write_sample(void *context, unsigned worker, const struct sample *sample, struct output *out)
{
    const struct script *script = context;
    if (UNLIKELY(script->options->dump))
        dump_until(script->options->dump, sample->fields.time, sample->position, out);
    struct line line = start_line(script, worker, sample->event, out);
    if (!line.layout->fields)
        return;
    for (uint32_t i = 0; i < min_u64(sample->depth, EXPECTED_FRAMES); i++)
        frame_texts_expect_id(line.layout->plain_frames, sample->ids[i]);
    line.record = &sample->record;
    line.fields = &sample->fields;
    line.sample = sample;
    /* A guest's thread ids are not the host's. */
    char nameless[sizeof ":-2147483648"];
    line.comm = sample->thread.comm;
    size_t printed = 0;
    if (UNLIKELY(is_from_guest(sample))) {
        snprintf(nameless, sizeof nameless, ":%d", sample->fields.tid);
        line.comm = nameless;
    } else if (line.layout->heads) {
        const struct sample_fields *fields = &sample->fields;
        print_head(&line, &(struct brief){sample->event, line.comm, fields->ip, fields->time, fields->period,
                                          fields->pid, fields->tid, fields->cpu});
        printed = line.layout->head_printer_count;
    }
    for (size_t i = printed; i < line.layout->printer_count; i++)
        line.layout->printers[i](&line);
    output_char(out, '\n');
    if (line.layout->fields & FIELD(SRCCODE))
        print_source_code(&line);
    line.history->tally.samples++;
}

static bool takes_briefs(void *context, const struct event *event)
{
    const struct script_options *options = ((const struct script *)context)->options;
    field_set fields = fields_of(options, event);
    field_set names = FIELD(SYM) | FIELD(SYMOFF) | FIELD(DSO) | FIELD(DSOFF) | FIELD(SRCLINE);
    return !options->dump && has_usual_head(options, fields) && (fields & ~(HEAD_FIELDS | names)) == FIELD(IP);
}

static void write_briefs(void *context, unsigned worker, const struct brief *samples, size_t count, struct output *out)
{
    const struct script *script = context;
    const struct line line = start_line(script, worker, samples->event, out);
    struct frame_texts *texts = line.layout->plain_frames;
    frame_texts_expect(texts, samples, count);
    for (const struct brief *sample = samples; sample < samples + count; sample++) {
        print_head(&line, sample);
        frame_texts_write(texts, sample->leaf_id, sample->ip, out);
        output_char(out, '\n');
    }
    line.history->tally.samples += count;
}

static void write_trace_message(const struct record *record, struct output *out)
{
    const char *log_line = trace_log_line(record);
    if (!log_line) {
        trace_error_text(out, record);
        return;
    }
    output_disarmed(out, log_line);
    output_char(out, '\n');
}

static void write_other(void *context, unsigned worker, const struct other_record *other, struct output *out)
{
    const struct script *script = context;
    if (!sideband_is_shown(script->options, other, script->profile))
        return;
    if (script->options->dump)
        dump_until(script->options->dump, other->fields.time, other->position, out);
    if (other->event)
        sideband_print(start_line(script, worker, other->event, out), other);
    else if (other->record.type == RECORD_AUXTRACE_ERROR)
        write_trace_message(&other->record, out);
    else if (other->record.type >= RECORD_FIRST_TOOL_TYPE)
        record_text(out, &other->record);
}

static bool accepts(void *context, UNUSED unsigned worker, const struct sample *sample)
{
    const struct script *script = context;
    return filter_accepts(script->options->filter, script->profile, sample);
}

static struct error *check(struct script *script)
{
    const struct recording *recording = profile_recording(script->profile);
    TRY(filter_check(script->options->filter, script->profile));
    vec_foreach (event, &recording->events) {
        TRY(fields_check(&script->options->fields, *event));
        script->all_fields |= fields_of(script->options, *event);
    }
    if (script->all_fields & FIELD(TOD) && !features_has(recording->features, FEATURE_CLOCK_DATA))
        return error_hint(error_new("the field 'tod' needs the time of day, which the recording does not hold"),
                          "Record with -k monotonic.");
    return NULL;
}

static struct rendering plan(struct script *script)
{
    const struct script_options *options = script->options;
    const struct shown_records only_errors = {.trace_errors = options->shown.trace_errors};
    field_set fields = script->all_fields;
    bool shows_others = memcmp(&options->shown, &only_errors, sizeof only_errors) != 0;
    return (struct rendering){
        .selection = {.with_stacks = !options->hide_call_graph && fields & FIELD(IP),
                      .max_depth = options->max_depth,
                      .with_guests = fields & (FIELD(MACHINE_PID) | FIELD(VCPU)),
                      .accept = filter_is_empty(options->filter) ? NULL : accepts,
                      .accept_context = script},
        .sample = write_sample,
        .other = shows_others || options->shown.trace_errors ? write_other : NULL,
        .only_other_type = shows_others ? 0 : RECORD_AUXTRACE_ERROR,
        .briefs = write_briefs,
        .takes_briefs = takes_briefs,
        .context = script,
        .is_sequential = options->dump || options->time_origin != TIME_FROM_BOOT ||
                         fields & (FIELD(DATA_SRC) | FIELD(SRCCODE) | FIELD(CALLINDENT)),
        .in_file_order = options->in_file_order,
    };
}

static void history_free(struct line_history *history)
{
    map_free(&history->places);
    map_free(&history->source_by_thread);
    source_texts_free(&history->sources);
}

static void worker_free(struct worker *worker)
{
    vec_foreach (layout, &worker->layouts) {
        if (!*layout)
            continue;
        output_free(&(*layout)->event_label);
        free((*layout)->heads);
        free(*layout);
    }
    vec_foreach (texts, &worker->styles) {
        frame_texts_free(*texts);
        free(*texts);
    }
    vec_free(&worker->layouts);
    vec_free(&worker->styles);
    history_free(&worker->history);
}

struct error *script_write(struct profile *profile, const struct script_options *options, struct output *out,
                           struct script_tally *tally)
{
    AUTO_FREE struct worker *workers = xcalloc(profile_workers(profile), sizeof *workers);
    CLEANUP(tracepoint_formats_freep)
    struct tracepoint_formats *tracepoints = tracepoint_formats_new(profile_recording(profile));
    struct script script = {profile, options, tracepoints, .workers = workers};
    TRY(check(&script));
    struct rendering rendering = plan(&script);
    struct error *error = profile_render(profile, &rendering, out);
    *tally = (struct script_tally){0};
    for (unsigned i = 0; i < profile_workers(profile); i++) {
        tally->samples += workers[i].history.tally.samples;
        tally->cut_stacks += workers[i].history.tally.cut_stacks;
        worker_free(&workers[i]);
    }
    return error || !options->dump ? error : dump_finish(options->dump, out);
}
