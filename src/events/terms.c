#include "events/terms.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/output.h"
#include "base/text.h"
#include "events/definitions.h"
#include "events/generic.h"
#include "events/suggest.h"

#define OVERRIDE(member) offsetof(struct event_overrides, member)
#define PARAMETER "?"

enum {
    CONFIG3_WORD = 16 /* of the attribute, in a kernel that has it */
};

enum term_kind {
    TERM_CONFIG,
    TERM_PERIOD,
    TERM_FREQUENCY,
    TERM_NAME,
    TERM_NUMBER,
    TERM_NEGATED,
    TERM_CALL_GRAPH,
    TERM_BRANCH_TYPE,
    TERM_METRIC_ID
};

/* Those that every event takes. */
static const struct common_term {
    const char *name;
    enum term_kind kind;
    uint64_t limit; /* 0 for a term whose value is text */
    size_t where;   /* the config word, or the offset among the overrides */
} common_terms[] = {
    {"config", TERM_CONFIG, UINT64_MAX, 0},
    {"config1", TERM_CONFIG, UINT64_MAX, 1},
    {"config2", TERM_CONFIG, UINT64_MAX, 2},
    {"config3", TERM_CONFIG, UINT64_MAX, 3},
    {"name", TERM_NAME, 0, 0},
    {"period", TERM_PERIOD, INT64_MAX, 0},
    {"freq", TERM_FREQUENCY, INT64_MAX, 0},
    {"call-graph", TERM_CALL_GRAPH, 0, 0},
    {"branch_type", TERM_BRANCH_TYPE, 0, 0},
    {"time", TERM_NUMBER, 1, OVERRIDE(time)},
    {"stack-size", TERM_NUMBER, UINT16_MAX, OVERRIDE(stack_size)},
    {"max-stack", TERM_NUMBER, UINT16_MAX, OVERRIDE(max_stack)},
    {"nr", TERM_NUMBER, UINT64_MAX, OVERRIDE(max_events)},
    {"inherit", TERM_NUMBER, 1, OVERRIDE(inherit)},
    {"no-inherit", TERM_NEGATED, 1, OVERRIDE(inherit)},
    {"overwrite", TERM_NUMBER, 1, OVERRIDE(overwrite)},
    {"no-overwrite", TERM_NEGATED, 1, OVERRIDE(overwrite)},
    {"percore", TERM_NUMBER, 1, OVERRIDE(per_core)},
    {"aux-output", TERM_NUMBER, 1, OVERRIDE(aux_output)},
    {"aux-sample-size", TERM_NUMBER, UINT32_MAX, OVERRIDE(aux_sample_size)},
    {"metric-id", TERM_METRIC_ID, 0, 0},
};

struct encoder {
    const struct term_target *target;
    const struct written_terms *user_terms;
    const char *defined_name;      /* of the one named event that the terms use, once there is one */
    bool is_in_definition;         /* the term at hand is not the user's */
    uint64_t fields[CONFIG_WORDS]; /* as in perf, these add to what config= sets, in whatever order they come */
};

static void *config_word(struct event_spec *event, size_t word)
{
    void *words[CONFIG_WORDS] = {&event->attr.config, &event->attr.config1, &event->attr.config2,
                                 &event->whole_attr.words[CONFIG3_WORD]};
    return words[word];
}

static struct error *fault_at(const struct encoder *encoder, size_t place, struct error *error)
{
    if (encoder->is_in_definition)
        return error;
    return syntax_point_at(error_wrap(error, "bad event term at column %zu", place + 1), encoder->target->text, place);
}

static bool is_numeral(const char *text)
{
    bool is_hexadecimal = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
    const char *digits = is_hexadecimal ? text + 2 : text;
    return *digits && !digits[strspn(digits, is_hexadecimal ? "0123456789abcdefABCDEF" : "0123456789")];
}

static struct error *read_number(const struct encoder *encoder, const struct written_term *term, uint64_t limit,
                                 uint64_t *number)
{
    *number = 1;
    if (term->value && !is_numeral(term->value))
        return fault_at(encoder, term->value_place, error_new("expected a number for '%s'", term->name));
    if ((term->value && !text_to_u64(term->value, number)) || *number > limit)
        return fault_at(encoder, term->value_place,
                        error_new("%s is too large for '%s', whose maximum is %" PRIu64 " (%#" PRIx64 ")", term->value,
                                  term->name, limit, limit));
    return NULL;
}

static const struct common_term *find_common_term(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(common_terms); i++)
        if (text_equals(common_terms[i].name, name))
            return &common_terms[i];
    return NULL;
}

static void set_rate(const struct encoder *encoder, bool is_frequency, uint64_t rate)
{
    struct event_spec *event = encoder->target->event;
    if (encoder->is_in_definition) {
        event->default_period = is_frequency ? 0 : rate;
        return;
    }
    event->attr.sample_period = rate;
    event->attr.freq = is_frequency;
    event->has_rate = true;
}

static bool is_call_graph_mode(const char *mode)
{
    return text_equals(mode, "fp") || text_equals(mode, "dwarf") || text_equals(mode, "lbr") || text_equals(mode, "no");
}

static struct error *apply_common(struct encoder *encoder, const struct common_term *common,
                                  const struct written_term *term)
{
    struct event_spec *event = encoder->target->event;
    uint64_t number = 0;
    if (common->limit)
        TRY(read_number(encoder, term, common->limit, &number));
    else if (!term->value)
        return fault_at(encoder, term->place + strlen(term->name), error_new("expected '=' and a value"));
    switch (common->kind) {
    case TERM_CONFIG:
        memcpy(config_word(event, common->where), &number, sizeof number);
        event->written_config |= common->where == 0 ? UINT64_MAX : 0;
        break;
    case TERM_PERIOD:
    case TERM_FREQUENCY:
        set_rate(encoder, common->kind == TERM_FREQUENCY, number);
        break;
    case TERM_NAME:
        event->name = term->value;
        event->has_custom_name = true;
        break;
    case TERM_NUMBER:
    case TERM_NEGATED:
        *(struct term_number *)((char *)&event->overrides + common->where) =
            (struct term_number){true, common->kind == TERM_NEGATED ? !number : number};
        break;
    case TERM_CALL_GRAPH:
        if (!is_call_graph_mode(term->value))
            return fault_at(encoder, term->value_place, error_new("expected fp, dwarf, lbr or no"));
        event->overrides.call_graph = term->value;
        break;
    case TERM_BRANCH_TYPE:
        event->overrides.branch_type = term->value;
        break;
    case TERM_METRIC_ID: /* a label for perf's metric formulas, which changes neither the event nor its name */
        break;
    }
    return NULL;
}

static struct error *apply_field(struct encoder *encoder, const struct pmu_format *format,
                                 const struct written_term *term)
{
    uint64_t number;
    TRY(read_number(encoder, term, pmu_format_limit(format), &number));
    uint64_t *word = &encoder->fields[format->word], placed = pmu_format_place(format, number);
    if (*word & format->mask & ~placed && !encoder->is_in_definition)
        notify_warning(encoder->target->list->options.notifier,
                       "%s: '%s' has a value already; as in perf, the new bits add to it and do not replace it",
                       encoder->target->event->plain_name, term->name);
    *word |= placed;
    encoder->target->event->written_config |= format->word == 0 ? format->mask : 0;
    return NULL;
}

static struct error *unknown_term(const struct encoder *encoder, const struct written_term *term)
{
    struct pmu *pmu = encoder->target->pmu;
    CLEANUP(suggestions_free) struct suggestions suggestions = suggestions_for(term->name);
    for (size_t i = 0; i < ARRAY_SIZE(common_terms); i++)
        suggestions_consider(&suggestions, common_terms[i].name);
    CLEANUP(output_free) struct output fields = {0};
    const pmu_formats *formats = pmu ? pmu_all_formats(pmu) : &(pmu_formats){0};
    vec_foreach (format, formats) {
        suggestions_consider(&suggestions, format->name);
        output_printf(&fields, "%s%s", fields.size ? ", " : "", format->name);
    }
    if (pmu && !term->value)
        suggestions_consider_events_of(&suggestions, encoder->target->list, pmu);

    struct error *error = pmu ? error_new("the PMU '%s' has no term or event '%s'", pmu->name, term->name)
                              : error_new("this event has no term '%s'", term->name);
    error = fields.size ? error_hint(error, "Its fields are %s.", output_string(&fields))
                        : error_hint(error, "Every event takes name=, period=, freq=, call-graph= and config=.");
    return fault_at(encoder, term->place, suggestions_hint(&suggestions, error));
}

/* A common term or a field. */
static struct error *apply_setting(struct encoder *encoder, const struct written_term *term)
{
    const struct common_term *common = find_common_term(term->name);
    if (common)
        return apply_common(encoder, common, term);
    const struct pmu_format *format = encoder->target->pmu ? pmu_find_format(encoder->target->pmu, term->name) : NULL;
    return format ? apply_field(encoder, format, term) : unknown_term(encoder, term);
}

static struct error *require_parameter(const struct encoder *encoder, const char *name)
{
    for (size_t i = 0; i < encoder->user_terms->count; i++)
        if (text_equals(encoder->user_terms->items[i].name, name))
            return NULL;
    return error_hint(error_new("it needs a value for '%s'", name), "Write %s/%s,%s=N/.", encoder->target->pmu->name,
                      encoder->defined_name, name);
}

static struct error *apply_defining_terms(struct encoder *encoder, const char *text)
{
    struct written_terms terms;
    TRY(syntax_parse_terms(text, &encoder->target->list->arena, &terms));
    for (const struct written_term *term = terms.items; term < terms.items + terms.count; term++)
        TRY(term->value && text_equals(term->value, PARAMETER) ? require_parameter(encoder, term->name)
                                                               : apply_setting(encoder, term));
    return NULL;
}

static struct error *apply_definition(struct encoder *encoder, const struct pmu_alias *definition)
{
    struct event_spec *event = encoder->target->event;
    event->unit = definition->unit;
    event->scale = definition->scale;
    event->is_per_package = definition->is_per_package;
    event->is_snapshot = definition->is_snapshot;
    encoder->is_in_definition = true;
    struct error *error = apply_defining_terms(encoder, definition->terms);
    encoder->is_in_definition = false;
    return error_wrap(error, "cannot use '%s', which stands for %s", definition->name, definition->terms);
}

/* Sets `is_known` unless the PMU has no event of that name. */
static struct error *apply_name(struct encoder *encoder, const char *name, bool *is_known)
{
    const struct term_target *target = encoder->target;
    struct pmu_alias definition;
    TRY(definition_find(target->list, target->pmu, name, &definition));
    struct perf_event_attr generic = {0};
    bool is_generic = generic_event_find(name, &generic) &&
                      (generic.type == PERF_TYPE_RAW || (target->pmu->is_core && generic.type != PERF_TYPE_SOFTWARE));
    *is_known = definition.name || is_generic;
    if (!*is_known)
        return NULL;
    if (encoder->defined_name)
        return error_hint(error_new("'%s' and '%s' are two events in one pair of slashes", encoder->defined_name, name),
                          "Write %s/%s/,%s/%s/.", target->pmu->name, encoder->defined_name, target->pmu->name, name);
    encoder->defined_name = name;
    if (definition.name)
        return apply_definition(encoder, &definition);
    target->event->attr.config = generic.config;
    if (generic.type != PERF_TYPE_RAW)
        target->event->attr.type = generic.type;
    return generic.type == PERF_TYPE_RAW && target->pmu->is_core
               ? definitions_check_raw(target->list, name, generic.config)
               : NULL;
}

/* An event is named by "NAME" or "event=NAME". NULL if the term is of another kind. */
static const char *term_as_event_name(const struct written_term *term, struct pmu *pmu)
{
    if (term->value && text_equals(term->name, "event") && !isdigit((unsigned char)*term->value))
        return term->value;
    bool is_bare = !term->value || text_equals(term->value, "1");
    return is_bare && !find_common_term(term->name) && !pmu_find_format(pmu, term->name) ? term->name : NULL;
}

static struct error *apply_term(struct encoder *encoder, const struct written_term *term)
{
    const char *name = encoder->target->pmu ? term_as_event_name(term, encoder->target->pmu) : NULL;
    bool is_known = false;
    if (name)
        TRY(apply_name(encoder, name, &is_known));
    return is_known ? NULL : apply_setting(encoder, term);
}

struct error *terms_apply(const struct term_target *target, const char *defined_name, const struct written_terms *terms)
{
    struct encoder encoder = {.target = target, .user_terms = terms};
    bool is_known;
    if (defined_name)
        TRY(apply_name(&encoder, defined_name, &is_known));
    for (size_t i = 0; i < terms->count; i++)
        TRY(apply_term(&encoder, &terms->items[i]));
    target->event->attr.config |= encoder.fields[0];
    target->event->attr.config1 |= encoder.fields[1];
    target->event->attr.config2 |= encoder.fields[2];
    target->event->whole_attr.words[CONFIG3_WORD] |= encoder.fields[3];
    return NULL;
}
