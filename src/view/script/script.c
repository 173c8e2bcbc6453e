#include "view/script/script.h"

#include "base/cursor.h"
#include "base/text.h"
#include "profile/render.h"
#include "view/record_text.h"
#include "view/script/line.h"

struct worker {
    VEC(struct layout *) layouts; /* by event, made on first use: a pipe may bring events late */
    VEC(struct frame_texts *) styles;
    struct history history;
    uint64_t samples;
    char keep_cache_lines_apart[64];
};

struct script {
    struct profile *profile;
    const struct script_options *options;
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

static struct frame_texts *texts_for(const struct script *script, struct worker *worker, const struct layout *layout,
                                     bool with_inlined)
{
    struct frame_style style = {layout->fields, layout->has_call_chain, with_inlined,
                                script->options->full_source_path};
    vec_foreach (known, &worker->styles) {
        const struct frame_style *other = &(*known)->style;
        if (other->fields == style.fields && other->in_call_chain == style.in_call_chain &&
            other->with_inlined == with_inlined)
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
    AUTO_FREE char *name = xstrdup(event->name);
    text_disarm(name);
    output_padded(out, name, (int)width);
    output_text(out, ": ");
}

static struct layout *new_layout(const struct script *script, struct worker *worker, const struct event *event)
{
    struct layout *layout = xcalloc(1, sizeof *layout);
    layout->fields = fields_of(script->options, event);
    layout->has_call_chain = shows_call_chain(script->options, event) && layout->fields & FIELD(IP);
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        if (field == FIELD_PERIOD)
            layout->context_printer_count = layout->printer_count;
        if (layout->fields >> field & 1 && field_printer_of(field))
            layout->printers[layout->printer_count++] = field_printer_of(field);
    }
    write_event_label(profile_recording(script->profile), event, &layout->event_label);
    layout->plain_frames = texts_for(script, worker, layout, false);
    layout->expanded_frames = texts_for(script, worker, layout, true);
    return layout;
}

static struct line start_line(const struct script *script, struct worker *worker, const struct event *event,
                              struct output *out)
{
    if (UNLIKELY(event->index >= worker->layouts.count))
        vec_resize(&worker->layouts, (size_t)event->index + 1);
    struct layout **layout = &worker->layouts.items[event->index];
    if (UNLIKELY(!*layout))
        *layout = new_layout(script, worker, event);
    return (struct line){out, script->profile, script->options, *layout, &worker->history};
}

static void write_sample(void *context, unsigned worker_number, const struct sample *sample, struct output *out)
{
    const struct script *script = context;
    struct worker *worker = &script->workers[worker_number];
    struct line line = start_line(script, worker, sample->event, out);
    if (!line.layout->fields)
        return;
    line.record = &sample->record;
    line.fields = &sample->fields;
    line.comm = sample->thread.comm;
    line.sample = sample;
    for (size_t i = 0; i < line.layout->printer_count; i++)
        line.layout->printers[i](&line);
    output_char(out, '\n');
    worker->samples++;
}

static bool shows_type(const struct script_options *options, uint32_t type)
{
    switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return options->show_mmap;
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return options->show_task;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return options->show_switch;
    case PERF_RECORD_LOST:
        return options->show_lost;
    case PERF_RECORD_KSYMBOL:
    case PERF_RECORD_BPF_EVENT:
        return options->show_bpf;
    default:
        return false;
    }
}

struct task_id {
    int32_t pid, tid;
};

/* The thread that a record tells of. Its trailer may name another: the parent, or the tool that wrote it. */
static struct task_id subject_of(const struct other_record *other)
{
    struct cursor in = cursor_over(other->record.bytes, other->record.size);
    cursor_bytes(&in, sizeof(struct perf_event_header));
    int32_t pid = (int32_t)cursor_u32(&in);
    switch (other->record.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
        return (struct task_id){pid, (int32_t)cursor_u32(&in)};
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        cursor_u32(&in); /* the parent's pid */
        return (struct task_id){pid, (int32_t)cursor_u32(&in)};
    default:
        return (struct task_id){other->fields.pid, other->fields.tid};
    }
}

static void write_other(void *context, unsigned worker, const struct other_record *other, struct output *out)
{
    const struct script *script = context;
    if (!other->event || !shows_type(script->options, other->record.type))
        return;
    struct task_id subject = subject_of(other);
    struct sample_fields fields = other->fields;
    if (!other->event->attr.sample_id_all)
        fields = (struct sample_fields){.pid = subject.pid, .tid = subject.tid};
    const char *comm = timeline_thread(profile_timeline(script->profile), subject.pid, subject.tid,
                                       other->moment - (other->record.type == PERF_RECORD_EXIT))
                           .comm;
    AUTO_FREE char *nameless = comm ? NULL : xasprintf(":%d", subject.tid);

    struct line line = start_line(script, &script->workers[worker], other->event, out);
    line.record = &other->record;
    line.fields = &fields;
    line.comm = comm ? comm : nameless;
    for (size_t i = 0; i < line.layout->context_printer_count; i++)
        line.layout->printers[i](&line);
    record_text(out, &other->record);
}

static bool accepts(void *context, UNUSED unsigned worker, const struct sample *sample)
{
    const struct script *script = context;
    return filter_accepts(script->options->filter, script->profile, sample);
}

static struct error *plan(struct script *script, struct rendering *rendering)
{
    const struct script_options *options = script->options;
    TRY(filter_check(options->filter, script->profile));
    *rendering = (struct rendering){.sample = write_sample, .context = script};
    rendering->selection = (struct selection){.max_depth = options->max_depth, .accept_context = script};
    if (!filter_is_empty(options->filter))
        rendering->selection.accept = accepts;
    if (options->show_mmap || options->show_task || options->show_switch || options->show_lost || options->show_bpf)
        rendering->other = write_other;

    field_set all_fields = 0;
    vec_foreach (event, &profile_recording(script->profile)->events) {
        TRY(fields_check(&options->fields, *event));
        all_fields |= fields_of(options, *event);
    }
    rendering->selection.with_stacks = !options->hide_call_graph && all_fields & FIELD(IP);
    rendering->is_sequential = options->time_origin != TIME_FROM_BOOT || all_fields & FIELD(DATA_SRC);
    return NULL;
}

static void worker_free(struct worker *worker)
{
    vec_foreach (layout, &worker->layouts) {
        if (*layout)
            output_free(&(*layout)->event_label);
        free(*layout);
    }
    vec_foreach (texts, &worker->styles) {
        frame_texts_free(*texts);
        free(*texts);
    }
    vec_free(&worker->layouts);
    vec_free(&worker->styles);
}

struct error *script_write(struct profile *profile, const struct script_options *options, struct output *out,
                           uint64_t *samples)
{
    AUTO_FREE struct worker *workers = xcalloc(profile_workers(profile), sizeof *workers);
    struct script script = {profile, options, workers};
    struct rendering rendering;
    TRY(plan(&script, &rendering));
    struct error *error = profile_render(profile, &rendering, out);
    *samples = 0;
    for (unsigned i = 0; i < profile_workers(profile); i++) {
        *samples += workers[i].samples;
        worker_free(&workers[i]);
    }
    return error;
}
