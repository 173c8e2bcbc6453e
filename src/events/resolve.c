#include "events/resolve.h"

#include <linux/hw_breakpoint.h>

#include "base/arch.h"
#include "base/text.h"
#include "events/definitions.h"
#include "events/generic.h"
#include "events/modifiers.h"
#include "events/probe/processor.h"
#include "events/suggest.h"
#include "events/temporary_probe.h"
#include "events/terms.h"
#include "events/tracepoints.h"

#define MILLISECONDS_PER_NANOSECOND 1e-6
#define NO_COUNTERS "this machine exposes no hardware counters"
#define NO_COUNTERS_HINT "Use a software event such as cpu-clock, or turn on the hypervisor's PMU."

struct resolver {
    struct event_list *list;
    const char *text;
    const struct written_event *written;
    size_t first; /* the index of the first event that it adds */
};

static size_t added_count(const struct resolver *resolver)
{
    return resolver->list->events.count - resolver->first;
}

static bool is_hybrid(struct event_list *list)
{
    return pmu_cores(&list->pmus)->count > 1;
}

/* Whether --cputype leaves the PMU to an event that does not name it. */
static bool is_wanted(struct event_list *list, const struct pmu *pmu)
{
    return !pmu->is_core || !list->options.cputype || pmu == pmu_find_cputype(&list->pmus, list->options.cputype);
}

static struct event_spec new_event(const struct resolver *resolver, uint32_t type, uint64_t config, struct pmu *pmu)
{
    struct event_list *list = resolver->list;
    /* perf names a cache event without its terms and modifiers. */
    const char *name = type == PERF_TYPE_HW_CACHE ? resolver->written->name : resolver->written->text;
    struct event_spec event = {.name = name,
                               .plain_name = name,
                               .pmu = pmu,
                               .is_hybrid = pmu && pmu->is_core && is_hybrid(list),
                               .first_alike = resolver->first,
                               .unit = "",
                               .scale = 1,
                               .leader = list->events.count,
                               .group_size = 1,
                               .argument = list->argument_count};
    event.attr.type = type;
    event.attr.config = config;
    return event;
}

/* Applies the terms, among which those of `pmu` may be, and the modifiers. */
static struct error *add_event(const struct resolver *resolver, struct event_spec *event, struct pmu *pmu,
                               const char *defined_name)
{
    struct perf_event_attr *attr = &event->attr;
    TRY(terms_apply(&(struct term_target){resolver->list, resolver->text, event, pmu}, defined_name,
                    &resolver->written->terms));
    modifiers_apply(event, resolver->written->modifiers, false);
    if (event->has_custom_name)
        event->plain_name = event->name;
    if (event->is_hybrid && (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE))
        attr->config |= (uint64_t)event->pmu->type << PERF_PMU_TYPE_SHIFT;
    if (!event->tool && attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK) {
        event->unit = "msec";
        event->scale = MILLISECONDS_PER_NANOSECOND;
    }
    vec_push(&resolver->list->events, *event);
    return NULL;
}

/* For an event that was written with no PMU, or with a pattern in its place. */
static const char *name_with_pmu(const struct resolver *resolver, const struct event_spec *event, bool has_pattern)
{
    const struct pmu *pmu = event->pmu;
    const struct written_event *written = resolver->written;
    struct arena *arena = &resolver->list->arena;
    const char *rest = written->text + strlen(written->name);
    if (has_pattern)
        return arena_printf(arena, "%s%s", pmu->name, rest);
    if (strchr(event->name, '/'))
        return arena_printf(arena, "%s/%s%s%s", pmu->name, written->name, written->terms.count ? "," : "", rest + 1);
    return pmu->is_core ? arena_printf(arena, "%s/%s/", pmu->name, event->name) : event->name;
}

static void tell_pmus_apart(const struct resolver *resolver, bool has_pattern)
{
    for (size_t i = resolver->first; i < resolver->list->events.count; i++) {
        struct event_spec *event = &resolver->list->events.items[i];
        if (event->pmu && !event->has_custom_name && (event->is_hybrid || added_count(resolver) > 1))
            event->name = name_with_pmu(resolver, event, has_pattern);
    }
}

static struct error *add_tool_event(const struct resolver *resolver, enum tool_event tool)
{
    struct event_spec event = new_event(resolver, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, NULL);
    event.tool = tool;
    event.unit = "ns";
    return add_event(resolver, &event, NULL, NULL);
}

static struct error *add_breakpoint(const struct resolver *resolver, const struct written_breakpoint *breakpoint)
{
    const char *text = resolver->written->text;
    struct event_spec event = new_event(resolver, PERF_TYPE_BREAKPOINT, 0, NULL);
    event.name = event.plain_name = arena_copy(&resolver->list->arena, text, strcspn(text, "/"));
    event.breakpoint_text = text;
    event.attr.bp_addr = breakpoint->address;
    event.attr.bp_type = breakpoint->access ? breakpoint->access : HW_BREAKPOINT_RW;
    /* For an instruction, the kernel wants the size of a word unless all instructions have one size. */
    bool needs_word = breakpoint->access == HW_BREAKPOINT_X && !probe_processor(ARCH_HOST)->instruction_size;
    event.attr.bp_len = breakpoint->length ? breakpoint->length : needs_word ? sizeof(long) : HW_BREAKPOINT_LEN_4;
    return add_event(resolver, &event, NULL, NULL);
}

static struct error *add_probes(const struct resolver *resolver, const struct written_probe *probe)
{
    const char *text = resolver->written->text;
    AUTO_VEC temporary_sites sites = {0};
    TRY(error_wrap(temporary_probe_find_sites(resolver->list, probe, &sites), "cannot use '%s'", text));
    vec_foreach (site, &sites) {
        struct event_spec event = new_event(resolver, site->type, site->config, NULL);
        event.first_alike = resolver->list->events.count;
        event.name = event.plain_name = arena_printf(&resolver->list->arena, "%.*s%s%s", (int)probe->length, text,
                                                     site->label, text + probe->length);
        event.probe = probe;
        event.attr.config1 = site->config1;
        event.attr.config2 = site->config2;
        TRY(add_event(resolver, &event, NULL, NULL));
        const struct perf_event_attr *attr = &vec_last(&resolver->list->events)->attr;
        if (attr->config != site->config || attr->config1 != site->config1 || attr->config2 != site->config2)
            return error_new("cannot use '%s': a probe takes no config term", text);
    }
    return NULL;
}

static struct error *add_generic(const struct resolver *resolver, const struct perf_event_attr *generic)
{
    struct event_list *list = resolver->list;
    bool is_raw = generic->type == PERF_TYPE_RAW;
    if (is_raw)
        TRY(definitions_check_raw(list, resolver->written->name, generic->config));
    const pmu_list *cores =
        generic->type == PERF_TYPE_SOFTWARE || !is_hybrid(list) ? &(pmu_list){0} : &list->pmus.cores;
    vec_foreach (core, cores) {
        /* A raw number means something else to each kind of core, so it goes to one only. */
        if (!is_wanted(list, *core) || (is_raw && !list->options.cputype && (*core)->type != PERF_TYPE_RAW))
            continue;
        struct event_spec event = new_event(resolver, is_raw ? (*core)->type : generic->type, generic->config, *core);
        TRY(add_event(resolver, &event, NULL, NULL));
    }
    tell_pmus_apart(resolver, false);
    if (added_count(resolver))
        return NULL;
    struct event_spec event = new_event(resolver, generic->type, generic->config, NULL);
    return add_event(resolver, &event, NULL, NULL);
}

static struct error *add_tracepoints(const struct resolver *resolver, const char *name_glob)
{
    struct arena *arena = &resolver->list->arena;
    CLEANUP(tracepoint_list_free) struct tracepoint_list found = {.keeps_kernel_order = true};
    TRY(tracepoints_find(&found, resolver->written->name, name_glob));
    vec_foreach (tracepoint, &found.tracepoints) {
        uint64_t id;
        TRY(tracepoint_read_id(&found, tracepoint, &id));
        struct event_spec event = new_event(resolver, PERF_TYPE_TRACEPOINT, id, NULL);
        event.first_alike = resolver->list->events.count;
        event.tracepoint_system = arena_strdup(arena, tracepoint->system);
        event.tracepoint_name = arena_strdup(arena, tracepoint->name);
        event.name = event.plain_name = arena_printf(arena, "%s:%s", tracepoint->system, tracepoint->name);
        TRY(add_event(resolver, &event, NULL, NULL));
    }
    return NULL;
}

static struct error *resolve_tracepoints(const struct resolver *resolver)
{
    const struct written_event *written = resolver->written;
    AUTO_FREE char *name = xasprintf("%s:%s", written->name, written->tracepoint);
    TRY(error_wrap(add_tracepoints(resolver, written->tracepoint), "cannot use '%s'", name));
    if (added_count(resolver))
        return NULL;
    CLEANUP(suggestions_free) struct suggestions suggestions = suggestions_for(name);
    suggestions_consider_tracepoints(&suggestions);
    return suggestions_hint(&suggestions, error_hint(error_new("unknown tracepoint '%s'", name),
                                                     "`sear list tracepoint` shows those of this kernel."));
}

static struct error *add_on_pmu(const struct resolver *resolver, struct pmu *pmu, const char *defined_name)
{
    bool is_described_by_type = !pmu->is_core && pmu->type < PERF_TYPE_MAX;
    struct event_spec event = new_event(resolver, pmu->type, 0, is_described_by_type ? NULL : pmu);
    return add_event(resolver, &event, pmu, defined_name);
}

static struct error *add_defined(const struct resolver *resolver)
{
    struct event_list *list = resolver->list;
    const pmu_list *pmus = pmu_all(&list->pmus);
    vec_foreach (pmu, pmus) {
        struct pmu_alias definition;
        TRY(definition_find(list, *pmu, resolver->written->name, &definition));
        if (definition.name && is_wanted(list, *pmu))
            TRY(add_on_pmu(resolver, *pmu, resolver->written->name));
    }
    tell_pmus_apart(resolver, false);
    return NULL;
}

/* As in perf, a pattern may match PMUs that lack the event, as long as one has it. */
static struct error *add_on_matching_pmus(const struct resolver *resolver)
{
    CLEANUP(error_freep) struct error *first_failure = NULL;
    const pmu_list *pmus = pmu_all(&resolver->list->pmus);
    vec_foreach (pmu, pmus) {
        if (!pmu_matches(*pmu, resolver->written->name) || !is_wanted(resolver->list, *pmu))
            continue;
        CLEANUP(error_freep) struct error *failure = add_on_pmu(resolver, *pmu, NULL);
        if (!first_failure)
            first_failure = TAKE(failure);
    }
    tell_pmus_apart(resolver, true);
    return added_count(resolver) ? NULL : TAKE(first_failure);
}

/* Where the kernel has no "cpu", cpu/cycles/ and cpu/r1a2/ still say what to open. Fields need its formats. */
static struct error *add_on_absent_cpu(const struct resolver *resolver)
{
    struct pmu absent = {
        .name = "cpu", .type = PERF_TYPE_RAW, .is_core = true, .has_read_formats = true, .has_read_aliases = true};
    struct event_spec event = new_event(resolver, PERF_TYPE_RAW, 0, NULL);
    CLEANUP(error_freep) struct error *failure = add_event(resolver, &event, &absent, NULL);
    return failure ? error_hint(error_new("cannot use '%s': " NO_COUNTERS, resolver->written->text), NO_COUNTERS_HINT)
                   : NULL;
}

/* The reason why an event that exists somewhere cannot be had, or NULL if it exists nowhere. */
static struct error *explain_absence(const struct resolver *resolver)
{
    struct event_list *list = resolver->list;
    const char *name = resolver->written->name;
    const pmu_list *cores = pmu_cores(&list->pmus);
    vec_foreach (core, cores) {
        struct pmu_alias definition;
        TRY(definition_find(list, *core, name, &definition));
        if (definition.name)
            return error_hint(error_new("'%s' is an event of %s, which --cputype leaves out", name, (*core)->name),
                              "Write %s/%s/ to have it anyway.", (*core)->name, name);
    }
    if (cores->count && text_equals(name, "cpu") && resolver->written->has_terms)
        return error_hint(error_new("this processor has no PMU 'cpu'"), "Write %s%s.", (*vec_last(cores))->name,
                          resolver->written->text + strlen(name));
    if (text_equals(name, "intel_pt") || text_equals(name, "arm_spe") || text_equals(name, "arm_spe_0"))
        return error_hint(error_new("this machine has no PMU '%s'", name),
                          "The processor or the kernel lacks it, or a hypervisor hides it, as most do.");
    struct vendor_events events = {0};
    if (!cores->count)
        TRY(definitions_of_vendor(list, NULL, &events));
    if (vendor_events_find(&events, name))
        return error_hint(error_new("cannot use '%s': " NO_COUNTERS, name), NO_COUNTERS_HINT);
    return NULL;
}

static struct error *unknown_name(const struct resolver *resolver)
{
    TRY(explain_absence(resolver));
    struct event_list *list = resolver->list;
    const struct written_event *written = resolver->written;
    CLEANUP(suggestions_free) struct suggestions suggestions = suggestions_for(written->name);
    suggestions_consider_every_event(&suggestions, list);
    const pmu_list *pmus = written->has_terms ? pmu_all(&list->pmus) : &(pmu_list){0};
    vec_foreach (pmu, pmus)
        suggestions_consider(&suggestions, (*pmu)->name);
    struct error *error = error_new("unknown %s '%s'", written->has_terms ? "PMU or event" : "event", written->name);
    if (strpbrk(written->name, "*?[") && !written->has_terms)
        return error_hint(error, "Patterns apply to tracepoints only. `sear list '%s'` shows the names that match.",
                          written->name);
    bool needs_counters = strchr(written->name, '.') && !pmu_cores(&list->pmus)->count;
    return suggestions_hint(&suggestions, error_hint(error, "`sear list` shows the events that are here%s.",
                                                     needs_counters ? "; " NO_COUNTERS : ""));
}

/* A probe may be called "up" or "k", which the grammar takes for modifiers. */
static void add_tracepoint_named_like_modifiers(const struct resolver *resolver)
{
    struct written_event written = *resolver->written;
    struct resolver unmodified = *resolver;
    unmodified.written = &written;
    written.modifiers = "";
    error_free(add_tracepoints(&unmodified, resolver->written->modifiers));
}

static struct error *resolve_name(const struct resolver *resolver)
{
    const struct written_event *written = resolver->written;
    struct pmu_set *pmus = &resolver->list->pmus;
    if (written->has_terms) {
        struct pmu *pmu = pmu_find(pmus, written->name);
        if (pmu)
            return add_on_pmu(resolver, pmu, NULL);
        if (text_equals(written->name, "cpu") && !pmu_cores(pmus)->count)
            return add_on_absent_cpu(resolver);
        TRY(add_on_matching_pmus(resolver));
    }
    if (!added_count(resolver))
        TRY(add_defined(resolver));
    if (!added_count(resolver) && !written->has_terms && *written->modifiers)
        add_tracepoint_named_like_modifiers(resolver);
    return added_count(resolver) ? NULL : unknown_name(resolver);
}

struct error *resolve_event(struct event_list *list, const char *text, const struct written_event *written)
{
    const struct resolver resolver = {list, text, written, list->events.count};
    if (written->breakpoint)
        return add_breakpoint(&resolver, written->breakpoint);
    if (written->probe)
        return add_probes(&resolver, written->probe);
    if (written->tracepoint)
        return resolve_tracepoints(&resolver);
    enum tool_event tool = tool_event_find(written->name);
    if (tool)
        return add_tool_event(&resolver, tool);
    struct perf_event_attr generic = {0};
    return generic_event_find(written->name, &generic) ? add_generic(&resolver, &generic) : resolve_name(&resolver);
}
