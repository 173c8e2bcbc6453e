#include "view/script/fields.h"

#include "base/text.h"
#include "trace/events.h"
#include "view/script/line.h"

#define LOCATION_FIELDS (FIELD(IP) | FIELD(SYM) | FIELD(SYMOFF) | FIELD(DSO))
#define CONTEXT_FIELDS (FIELD(COMM) | FIELD(TID) | FIELD(CPU) | FIELD(TIME) | FIELD(EVENT))
#define SAMPLE_FIELDS (CONTEXT_FIELDS | FIELD(PERIOD) | LOCATION_FIELDS)
#define PAYLOAD_FIELDS (FIELD(TRACE) | FIELD(BPF_OUTPUT) | FIELD(SYNTH))
#define BRANCH_FIELDS (FIELD(BRSTACK) | FIELD(BRSTACKSYM) | FIELD(BRSTACKOFF))
#define MEMORY_FIELDS                                                                                                  \
    (FIELD(ADDR) | FIELD(DATA_SRC) | FIELD(WEIGHT) | FIELD(INS_LAT) | FIELD(RETIRE_LAT) | FIELD(PHYS_ADDR) |           \
     FIELD(DATA_PAGE_SIZE) | FIELD(CODE_PAGE_SIZE))

#define NAMED_ENTRY(constant, ...) {__VA_ARGS__},
#define STAND_IN_ENTRY(constant, printer) {NULL, printer},

static const struct {
    const char *name;
    field_printer *print;
    uint64_t needs;          /* any of these PERF_SAMPLE_* bits */
    const char *record_flag; /* that stores it, where `record` does not by default */
} fields[FIELD_COUNT] = {SCRIPT_FIELDS(NAMED_ENTRY, STAND_IN_ENTRY)};

/* perf has these and sear does not. */
static const char *const lacking_fields[] = {
    "brcntr", "brstackinsn", "brstackinsnlen", "brstackdisasm", "disasm", "metric",
};

static const struct {
    const char *prefix; /* in -F */
    field_set defaults;
} classes[EVENT_CLASS_COUNT] = {
    [EVENT_CLASS_HARDWARE] = {"hw:", SAMPLE_FIELDS},
    [EVENT_CLASS_SOFTWARE] = {"sw:", SAMPLE_FIELDS | FIELD(BPF_OUTPUT)},
    [EVENT_CLASS_TRACEPOINT] = {"trace:", CONTEXT_FIELDS | FIELD(TRACE)},
    [EVENT_CLASS_RAW] = {"raw:", SAMPLE_FIELDS | MEMORY_FIELDS},
    [EVENT_CLASS_BREAKPOINT] = {"break:", SAMPLE_FIELDS},
    [EVENT_CLASS_SYNTHESIZED] = {"synth:", CONTEXT_FIELDS | LOCATION_FIELDS | FIELD(SYNTH)},
    [EVENT_CLASS_OTHER] = {NULL, SAMPLE_FIELDS},
};

const char *field_name(enum field field)
{
    return fields[field].name;
}

field_printer *field_printer_of(enum field field)
{
    return fields[field].print;
}

static struct error *find_field(const char *name, field_set *found)
{
    struct nearest nearest = {.word = name};
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (!fields[i].name)
            continue;
        if (text_equals(name, fields[i].name)) {
            *found = UINT64_C(1) << i;
            return NULL;
        }
        nearest_consider(&nearest, fields[i].name);
    }
    for (size_t i = 0; i < ARRAY_SIZE(lacking_fields); i++)
        if (text_equals(name, lacking_fields[i]))
            return error_new("sear does not have perf's field '%s'", name);
    struct error *error = error_new("there is no field '%s'", name);
    return nearest.best ? error_hint(error, "Did you mean '%s'?", nearest.best) : error;
}

static struct error *parse_list(const char *text, struct field_choice *choice)
{
    AUTO_FREE char *list = xstrdup(text);
    bool adjusts = false;
    char *rest;
    for (char *word = strtok_r(list, ",", &rest); word; word = strtok_r(NULL, ",", &rest)) {
        bool has_sign = *word == '+' || *word == '-';
        field_set field = 0;
        TRY(find_field(word + has_sign, &field));
        choice->added = *word == '-' ? choice->added & ~field : choice->added | field;
        choice->removed = *word == '-' ? choice->removed | field : choice->removed & ~field;
        choice->replaces_defaults |= !has_sign;
        adjusts |= has_sign;
    }
    if (adjusts && choice->replaces_defaults)
        return error_hint(error_new("'%s' both lists the fields and adjusts them", text),
                          "Put + or - before every field, or before none.");
    /* perf takes the hyphen of bpf-output for a sign too, and keeps the defaults. */
    choice->replaces_defaults = !strpbrk(text, "+-");
    return NULL;
}

static void apply(struct field_choice *choice, const struct field_choice *change)
{
    if (change->replaces_defaults) {
        *choice = *change;
    } else {
        choice->added = (choice->added & ~change->removed) | change->added;
        choice->removed = (choice->removed & ~change->added) | change->removed;
    }
}

struct error *fields_choose(struct field_choices *choices, const char *text)
{
    struct field_choice change = {0};
    for (size_t i = 0; i < EVENT_CLASS_COUNT; i++) {
        if (classes[i].prefix && text_starts_with(text, classes[i].prefix)) {
            TRY(parse_list(text + strlen(classes[i].prefix), &change));
            field_set foreign = change.added & PAYLOAD_FIELDS & ~classes[i].defaults;
            if (foreign)
                return error_new("events of the type '%s' do not have the field '%s'", classes[i].prefix,
                                 fields[__builtin_ctzll(foreign)].name);
            apply(&choices->by_class[i], &change);
            return NULL;
        }
    }
    if (strchr(text, ':'))
        return error_hint(error_new("'%s' starts with an unknown type of event", text),
                          "The types are hw, sw, trace, raw, break and synth.");
    TRY(parse_list(text, &change));
    if (!change.added && !change.removed)
        return error_new("the list of fields is empty");
    for (size_t i = 0; i < EVENT_CLASS_COUNT; i++)
        apply(&choices->by_class[i], &change);
    return NULL;
}

static enum event_class class_of(const struct event *event)
{
    switch (event->attr.type) {
    case PERF_TYPE_HARDWARE:
        return EVENT_CLASS_HARDWARE;
    case PERF_TYPE_SOFTWARE:
        return EVENT_CLASS_SOFTWARE;
    case PERF_TYPE_TRACEPOINT:
        return EVENT_CLASS_TRACEPOINT;
    case PERF_TYPE_RAW:
        return EVENT_CLASS_RAW;
    case PERF_TYPE_BREAKPOINT:
        return EVENT_CLASS_BREAKPOINT;
    case EVENT_TYPE_SYNTHESIZED:
        return EVENT_CLASS_SYNTHESIZED;
    default:
        return EVENT_CLASS_OTHER;
    }
}

static field_set absent_fields(const struct event *event)
{
    field_set absent = 0;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (fields[i].needs && !(event->attr.sample_type & fields[i].needs))
            absent |= UINT64_C(1) << i;
    return absent;
}

field_set fields_asked_for(const struct field_choices *choices)
{
    field_set asked = 0;
    for (size_t i = 0; i < EVENT_CLASS_COUNT; i++)
        asked |= choices->by_class[i].added;
    return asked;
}

struct error *fields_check(const struct field_choices *choices, const struct event *event)
{
    if (event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY)
        return NULL;
    field_set asked = choices->by_class[class_of(event)].added;
    field_set printed = fields_of_event(choices, event, true);
    if (asked & (FIELD(SRCLINE) | FIELD(SRCCODE)) && !(printed & FIELD(IP)))
        return error_hint(error_new("the fields 'srcline' and 'srccode' describe an address"), "Add the field 'ip'.");
    if (asked & FIELD(SYMOFF) && !(printed & FIELD(SYM)))
        return error_hint(error_new("the field 'symoff' is an offset from a symbol"), "Add the field 'sym'.");
    if (choices->traced)
        return NULL;
    if (asked & (FIELD(INSN) | FIELD(INSNLEN)))
        return error_hint(error_new("sear takes the fields 'insn' and 'insnlen' only from a hardware trace"),
                          "'sear annotate' shows the instructions that ordinary samples hit.");
    field_set missing = asked & absent_fields(event);
    if (!missing)
        return NULL;
    int first = __builtin_ctzll(missing);
    struct error *error = error_new("the samples of '%s' do not hold the field '%s'", event->name, fields[first].name);
    return fields[first].record_flag ? error_hint(error, "Record with %s.", fields[first].record_flag) : error;
}

static field_set foreign_fields(const struct event *event)
{
    if (event->attr.type == PERF_TYPE_TRACEPOINT)
        return PAYLOAD_FIELDS & ~FIELD(TRACE);
    if (event->attr.type == EVENT_TYPE_SYNTHESIZED)
        return PAYLOAD_FIELDS & ~FIELD(SYNTH);
    bool is_from_bpf = event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_BPF_OUTPUT;
    return is_from_bpf ? PAYLOAD_FIELDS & ~FIELD(BPF_OUTPUT) : PAYLOAD_FIELDS;
}

/* Intel's Branch Trace Store takes a sample of every branch, with its target as the address. */
static bool samples_every_branch(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS && !attr->freq &&
           attr->sample_period == 1;
}

/* What perf adds to the defaults only as long as -F has not touched them. */
static field_set implied_fields(const struct event *event, bool with_call_chain)
{
    return (with_call_chain ? LOCATION_FIELDS : 0) | (samples_every_branch(&event->attr) ? FIELD(ADDR) : 0);
}

static const struct event *first_of_class(const struct recording *recording, const struct event *event)
{
    vec_foreach (other, &recording->events)
        if (class_of(*other) == class_of(event))
            return *other;
    return event;
}

static field_set move_field(field_set chosen, field_set from, field_set to)
{
    return chosen & from ? chosen ^ (from | to) : chosen;
}

/* The line of a branch has an order of its own. */
static field_set arrange_for_branch(field_set chosen, bool with_call_chain)
{
    chosen = move_field(move_field(chosen, FIELD(ADDR), FIELD(BRANCH_TARGET)), FIELD(IPC), FIELD(BRANCH_IPC));
    chosen &= ~(BRANCH_FIELDS | MEMORY_FIELDS);
    return chosen & FIELD(SRCLINE) && !with_call_chain ? chosen | FIELD(BRANCH_SRCLINE) : chosen;
}

field_set fields_of_event(const struct field_choices *choices, const struct event *event, bool with_call_chain)
{
    enum event_class class = class_of(event);
    const struct field_choice *choice = &choices->by_class[class];
    bool is_untouched = !((choice->added | choice->removed) & ~FIELD(FLAGS));
    field_set defaults = classes[class].defaults | (is_untouched ? implied_fields(event, with_call_chain) : 0);
    field_set chosen = choice->added | (choice->replaces_defaults ? 0 : defaults);
    field_set absent = absent_fields(event);
    if (choices->traced)
        absent = (absent | (absent_fields(first_of_class(choices->traced, event)) & CONTEXT_FIELDS)) & ~choice->added;
    chosen &= ~(choice->removed | absent | foreign_fields(event));
    chosen =
        samples_every_branch(&event->attr) ? arrange_for_branch(chosen, with_call_chain) : chosen & ~FIELD(CALLINDENT);
    field_set branches = chosen & BRANCH_FIELDS;
    return chosen & ~(branches & (branches - 1));
}
