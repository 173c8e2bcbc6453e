#include "trace/events.h"

#define PLAIN_FIELDS                                                                                                   \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
     PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_IDENTIFIER)

enum {
    ID_DISTANCE = 1000000000
};

static const struct {
    const char *name; /* NULL: it follows from the attribute */
    uint64_t config;
} descriptions[TRACE_EVENT_COUNT] = {
    [TRACE_L1D_MISS] = {"l1d-miss"},
    [TRACE_L1D_ACCESS] = {"l1d-access"},
    [TRACE_LLC_MISS] = {"llc-miss"},
    [TRACE_LLC_ACCESS] = {"llc-access"},
    [TRACE_TLB_MISS] = {"tlb-miss"},
    [TRACE_TLB_ACCESS] = {"tlb-access"},
    [TRACE_BRANCH_MISS] = {"branch-miss"},
    [TRACE_REMOTE_ACCESS] = {"remote-access"},
    [TRACE_MEMORY] = {"memory"},
    [TRACE_BRANCHES] = {NULL, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    [TRACE_INSTRUCTIONS] = {NULL, PERF_COUNT_HW_INSTRUCTIONS},
    [TRACE_CYCLES] = {NULL, PERF_COUNT_HW_CPU_CYCLES},
    [TRACE_TRANSACTIONS] = {"transactions", PERF_COUNT_HW_INSTRUCTIONS},
    [TRACE_PTWRITE] = {"ptwrite", SYNTHESIZED_PTWRITE},
    [TRACE_CBR] = {"cbr", SYNTHESIZED_CBR},
    [TRACE_PSB] = {"psb", SYNTHESIZED_PSB},
    [TRACE_MWAIT] = {"mwait", SYNTHESIZED_MWAIT},
    [TRACE_PWRE] = {"pwre", SYNTHESIZED_PWRE},
    [TRACE_EXSTOP] = {"exstop", SYNTHESIZED_EXSTOP},
    [TRACE_PWRX] = {"pwrx", SYNTHESIZED_PWRX},
};

static struct perf_event_attr common_attr(const struct trace_kind *kind, const struct trace_setup *setup, bool has_cpus)
{
    const struct perf_event_attr *traced = &setup->event->attr;
    uint64_t kept = PLAIN_FIELDS | (kind->sample_type & PERF_SAMPLE_DATA_SRC ? PERF_SAMPLE_PHYS_ADDR : 0);
    uint64_t fields = (traced->sample_type & kept) | kind->sample_type | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                      PERF_SAMPLE_PERIOD | PERF_SAMPLE_TIME;
    if (setup->is_timeless)
        fields &= ~(uint64_t)PERF_SAMPLE_TIME;
    if (!has_cpus && !kind->takes_samples)
        fields &= ~(uint64_t)PERF_SAMPLE_CPU;
    return (struct perf_event_attr){
        .type = PERF_TYPE_HARDWARE,
        .size = traced->size,
        .sample_type = fields,
        .read_format = traced->read_format,
        .exclude_user = traced->exclude_user,
        .exclude_kernel = traced->exclude_kernel,
        .exclude_hv = traced->exclude_hv,
        .exclude_host = traced->exclude_host,
        .exclude_guest = traced->exclude_guest,
        .sample_id_all = traced->sample_id_all,
    };
}

static void specialize(struct perf_event_attr *attr, enum trace_event which, const struct trace_options *options)
{
    attr->config = descriptions[which].config;
    if (which < TRACE_BRANCHES)
        return;
    attr->sample_period = which == TRACE_INSTRUCTIONS || which == TRACE_CYCLES ? options->period : 1;
    if (which == TRACE_BRANCHES) {
        attr->sample_type |= PERF_SAMPLE_ADDR;
        return;
    }
    if (options->is_for_script)
        attr->sample_type |= PERF_SAMPLE_ADDR;
    if (which >= TRACE_TRANSACTIONS)
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
    if (which >= TRACE_PTWRITE) {
        attr->type = EVENT_TYPE_SYNTHESIZED;
        attr->sample_type |= PERF_SAMPLE_RAW;
    }
    if (attr->sample_type & PERF_SAMPLE_DATA_SRC)
        return; /* a sampled operation has no history */
    if (options->callchain_size) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr->exclude_callchain_user = true; /* the chain is not the kernel's walk of frame pointers */
    }
    if (options->branch_stack_size) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX;
    }
}

/* A sample's event is found by an id at the place where the first event has it. */
static struct error *make_room_for_ids(struct recording *recording, const struct trace_setup *setup,
                                       struct perf_event_attr *attr)
{
    struct event *first = recording->events.items[0];
    attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
    if (first->attr.sample_type & PERF_SAMPLE_IDENTIFIER)
        return NULL;
    if (recording->events.count > 1 || setup->options->is_for_copy)
        return error_hint(error_new("the samples of the trace could not be told from others: they lack IDENTIFIER"),
                          "Record with --sample-identifier, or read the rest with --no-itrace.");
    /* The only event is the trace, which has no samples of its own. */
    first->layout.id = sizeof(struct perf_event_header);
    return NULL;
}

static uint64_t unused_id(const struct recording *recording, uint64_t least)
{
    uint64_t id = least;
    while (!id || recording_event_by_id(recording, id))
        id++;
    return id;
}

static void add_hidden_branches(const struct perf_event_attr *common, const struct trace_options *options,
                                struct trace_events *events)
{
    struct event *event = &events->hidden_branches;
    event->attr = *common;
    specialize(&event->attr, TRACE_BRANCHES, options);
    event_compute_layout(event);
    event->ids.items = &events->hidden_id;
    events->of[TRACE_BRANCHES] = event;
}

struct error *trace_events_add(struct recording *recording, const struct trace_kind *kind,
                               const struct trace_setup *setup, bool has_cpus, struct trace_events *out)
{
    struct perf_event_attr common = common_attr(kind, setup, has_cpus);
    TRY(make_room_for_ids(recording, setup, &common));
    uint64_t id = (setup->event->ids.count ? setup->event->ids.items[0] : 0) + ID_DISTANCE;
    uint32_t wanted = kind->events(setup);
    bool has_time_order = recording->has_time_order;
    for (enum trace_event which = 0; which < TRACE_EVENT_COUNT; which++) {
        if (!(wanted >> which & 1))
            continue;
        union event_attr whole = {.attr = common};
        specialize(&whole.attr, which, setup->options);
        struct event *event = recording_add_event(recording, &whole.attr);
        recording_add_event_id(recording, event, unused_id(recording, id));
        const char *name = descriptions[which].name;
        if (kind->takes_samples && which == TRACE_INSTRUCTIONS)
            name = "instructions";
        recording_name_event(recording, event, name ? name : event->name);
        out->of[which] = event;
    }
    recording->has_time_order = has_time_order;
    out->hidden_id = unused_id(recording, id);
    if (setup->options->follows_calls && !out->of[TRACE_BRANCHES])
        add_hidden_branches(&common, setup->options, out);
    return NULL;
}

/* The kernel numbers the events of one recording closely, so only a tool gives ids at that distance. */
static void adopt_events_of(struct recording *recording, const struct event *traced)
{
    for (uint64_t i = 0; i < TRACE_EVENT_COUNT; i++) {
        const struct event *made = recording_event_by_id(recording, traced->ids.items[0] + ID_DISTANCE + i);
        if (made && made->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
            recording->events.items[made->index]->attr.exclude_callchain_user = true;
    }
}

void trace_events_adopt_injected(struct recording *recording)
{
    vec_foreach (event, &recording->events)
        if ((*event)->attr.type >= PERF_TYPE_MAX && (*event)->ids.count)
            adopt_events_of(recording, *event);
}
